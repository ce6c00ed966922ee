//! A client that follows the changes, and takes its last cursor to the next gateway whenever its stream ends.
//!
//! When that cursor has expired, it withdraws the change and tries the cursor before. After a failover it thus drops
//! exactly the changes whose commits were lost, and what it holds in the end must equal the history.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use lab::Client;
use serde_json::{Value, json};

use super::churn::Change;
use super::observe::{Entry, entry_of, text};
use super::rig::Rig;

/// It moves on by itself after this many lines, or it would settle on the gateway that is never ended.
const STAY: usize = 500;

pub struct Subscriber(Receiver<Event>);

pub struct Stream {
    pub entries: Vec<Entry>,
    pub withdrawn: Vec<Withdrawn>,
}

/// A change whose cursor later expired.
#[derive(Debug)]
pub struct Withdrawn {
    pub change: Change,
    pub received: Timestamp,
}

enum Event {
    Received(Entry, Timestamp),
    LastExpired,
}

impl Subscriber {
    pub fn start(rig: &Rig) -> Result<Self> {
        let data = rig.survivor().query("{ providers { changeCursor } }", json!({}))?;
        let (sender, events) = mpsc::channel();
        let mut follower = Follower { cursor: text(&data["providers"]["changeCursor"])?, earlier: Vec::new(), sender };
        let gateways: Vec<_> = rig.replicas.iter().map(|replica| Client::new(replica.gateway.url())).collect();
        // It ends with the process.
        thread::spawn(move || {
            for gateway in gateways.iter().cycle() {
                if follower.follow(gateway).is_err() {
                    let _ = follower.step_back(gateway);
                    thread::sleep(Duration::from_millis(100));
                }
            }
        });
        Ok(Self(events))
    }

    /// All that it has received, once that is as much as expected or no more comes.
    pub fn finish(self, expected: usize) -> Stream {
        let (mut held, mut withdrawn) = (Vec::new(), Vec::new());
        loop {
            let patience = Duration::from_secs(if held.len() < expected { 30 } else { 1 });
            match self.0.recv_timeout(patience) {
                Ok(Event::Received(entry, time)) => held.push((entry, time)),
                Ok(Event::LastExpired) => {
                    if let Some((entry, received)) = held.pop() {
                        withdrawn.push(Withdrawn { change: entry.change, received });
                    }
                }
                Err(_) => return Stream { entries: held.into_iter().map(|(entry, _)| entry).collect(), withdrawn },
            }
        }
    }
}

struct Follower {
    cursor: String,
    /// The cursors before it, oldest first.
    earlier: Vec<String>,
    sender: Sender<Event>,
}

impl Follower {
    fn follow(&mut self, gateway: &Client) -> Result<()> {
        for line in gateway.lines(&format!("/api/v1/changes?watch=true&after={}", self.cursor))?.take(STAY) {
            let line = line?;
            if !line.trim().is_empty() {
                let change: Value = serde_json::from_str(&line)?;
                let (entry, cursor) = (entry_of(&change)?, text(&change["cursor"])?);
                self.earlier.push(std::mem::replace(&mut self.cursor, cursor));
                self.sender.send(Event::Received(entry, Timestamp::now()))?;
            }
        }
        Ok(())
    }

    /// Goes back to the newest cursor that has not expired.
    fn step_back(&mut self, gateway: &Client) -> Result<()> {
        while gateway.get_with("/api/v1/changes", &[("after", &self.cursor), ("limit", "1")])?.status == 410 {
            let Some(cursor) = self.earlier.pop() else { break };
            self.cursor = cursor;
            self.sender.send(Event::LastExpired)?;
        }
        Ok(())
    }
}
