//! The gateways' resident memory over a run.

use std::fmt;
use std::process::Command;

use lab::output_of;

use super::rig::{GATEWAYS, Rig};

const PARTS: usize = 5;

/// Each gateway's samples in KiB, with none while it is down.
#[derive(Default)]
pub struct Memory([Vec<Option<u64>>; GATEWAYS]);

impl Memory {
    pub fn sample(&mut self, rig: &Rig) {
        for (samples, replica) in self.0.iter_mut().zip(&rig.replicas) {
            let id = replica.gateway.process().id();
            samples.push(from_proc(id).or_else(|| from_ps(id)));
        }
    }
}

fn from_proc(id: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{id}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?.trim_end_matches("kB").trim().parse().ok()
}

fn from_ps(id: u32) -> Option<u64> {
    output_of(Command::new("ps").args(["-o", "rss=", "-p", &id.to_string()])).ok()?.trim().parse().ok()
}

impl fmt::Display for Memory {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "Most resident memory in each fifth of the run, in MiB")?;
        for (index, samples) in self.0.iter().enumerate() {
            for part in 0..PARTS {
                let samples = &samples[samples.len() * part / PARTS..samples.len() * (part + 1) / PARTS];
                let most = samples.iter().flatten().max();
                write!(out, "{:>8}", most.map_or("-".into(), |kib| (kib / 1024).to_string()))?;
            }
            writeln!(out, "  gateway {}{}", index + 1, if index + 1 == GATEWAYS { ", never ended" } else { "" })?;
        }
        Ok(())
    }
}
