//! What the run did, by its own true clock.

use jiff::Timestamp;

use super::churn::Write;
use super::subscriber::Withdrawn;

pub struct Record {
    /// When the writes began.
    pub since: Timestamp,
    /// Each object's writes are in the order in which they were made.
    pub writes: Vec<Write>,
    pub failovers: Vec<Failover>,
}

/// The commits that it lost were all made between these times.
pub struct Failover {
    pub since: Timestamp,
    pub until: Timestamp,
}

impl Record {
    /// Whether a failover may have lost the commit. That came after the write was sent, and before it was received.
    pub fn may_have_lost(&self, withdrawn: &Withdrawn) -> bool {
        let Some(write) = self.writes.iter().find(|write| write.change == withdrawn.change) else { return false };
        self.failovers.iter().any(|failover| failover.since <= withdrawn.received && write.sent <= failover.until)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chaos::churn::Change;

    #[test]
    fn a_failover_explains_only_the_commits_of_its_own_time() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let may_have_lost = |sent, received| {
            let change = Change { source: "east".into(), name: "a".into(), uid: "1".into(), serial: Some(1) };
            let writes = vec![Write { change: change.clone(), sent: at(sent), confirmed: at(sent) }];
            let record = Record { since: at(0), writes, failovers: vec![Failover { since: at(10), until: at(20) }] };
            record.may_have_lost(&Withdrawn { change, received: at(received) })
        };
        assert!(may_have_lost(9, 11));
        assert!(!may_have_lost(8, 9));
        assert!(!may_have_lost(21, 22));
    }
}
