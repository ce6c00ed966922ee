//! Loopback ports for servers that must be told theirs.

use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};

/// Below the range that kernels give to outgoing connections, one of which could take a port during a restart.
const PORTS: Range<u16> = 10_000..32_000;

/// A port that is free now, and that this process has not just handed out.
pub fn free_port() -> Result<u16> {
    static NEXT: LazyLock<AtomicUsize> = LazyLock::new(|| AtomicUsize::new(fastrand::usize(..PORTS.len())));
    PORTS
        .map(|_| PORTS.start + (NEXT.fetch_add(1, Ordering::Relaxed) % PORTS.len()) as u16)
        .find(|&port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok())
        .context("no loopback port is free")
}
