//! A host's real disks. Its inventory lists every block device: each path to a LUN, what is built on top of other
//! disks, and the drive with the discovery image.

use itertools::Itertools;
use serde_json::Value;

/// Drives for removable media, and devices whose members are listed too.
const NO_STORAGE: [&str; 4] = ["ODD", "FDD", "LVM", "RAID"];
const REMOTE: [&str; 2] = ["FC", "iSCSI"];
/// How the installer's reasons for passing over a device begin, where that device adds no storage.
const NO_STORAGE_REASONS: [&str; 2] = ["Disk appears to be an ISO", "Disk is a member of multipath device"];

#[derive(Debug, PartialEq)]
pub struct Storage {
    pub count: usize,
    pub bytes: i64,
}

impl Storage {
    /// None for a host that has not listed its disks.
    pub fn of(disks: &Value) -> Option<Self> {
        let disks = disks.as_array()?;
        let multipaths = disks.iter().filter(|disk| disk["driveType"] == "Multipath").collect_vec();
        let (mut storage, mut luns) = (Self { count: 0, bytes: 0 }, Vec::new());
        for disk in disks.iter().filter(|disk| is_storage(disk)) {
            if disk["driveType"] != "Multipath" && multipaths.iter().any(|multipath| is_path_of(disk, multipath)) {
                continue;
            }
            // Without multipathing, the paths to one LUN are known only by their common World Wide Name (WWN).
            if is_remote(disk)
                && let Some(lun) = wwn(disk)
            {
                if luns.contains(&lun) {
                    continue;
                }
                luns.push(lun);
            }
            storage.count += 1;
            storage.bytes = storage.bytes.saturating_add(disk["sizeBytes"].as_i64().unwrap_or_default());
        }
        Some(storage)
    }
}

fn is_storage(disk: &Value) -> bool {
    let reasons = disk["installationEligibility"]["notEligibleReasons"].as_array();
    let mut reasons = reasons.into_iter().flatten().filter_map(Value::as_str);
    disk["sizeBytes"].as_i64().is_some_and(|size| size > 0)
        && NO_STORAGE.iter().all(|drive_type| disk["driveType"] != *drive_type)
        && !reasons.any(|reason| NO_STORAGE_REASONS.iter().any(|start| reason.starts_with(start)))
}

fn is_remote(disk: &Value) -> bool {
    REMOTE.iter().any(|drive_type| disk["driveType"] == *drive_type)
}

fn wwn(disk: &Value) -> Option<&str> {
    disk["wwn"].as_str().filter(|wwn| !wwn.is_empty())
}

fn is_path_of(disk: &Value, multipath: &Value) -> bool {
    match wwn(disk).zip(wwn(multipath)) {
        Some((own, shared)) => own == shared,
        None => is_remote(disk) && disk["sizeBytes"] == multipath["sizeBytes"],
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_lun_counts_once_and_the_iso_not_at_all() {
        let disk =
            |drive_type: &str, wwn: &str, size: i64| json!({"driveType": drive_type, "wwn": wwn, "sizeBytes": size});
        let mut stick = disk("HDD", "", 8);
        stick["installationEligibility"] =
            json!({"notEligibleReasons": ["Disk appears to be an ISO installation media"]});
        for (disks, count, bytes) in [
            (json!([disk("SSD", "", 100), disk("SSD", "", 100), disk("ODD", "", 1), stick]), 2, 200),
            (json!([disk("FC", "a", 500), disk("FC", "a", 500), disk("Multipath", "a", 500)]), 1, 500),
            (
                json!([disk("FC", "a", 500), disk("FC", "a", 500), disk("Multipath", "", 500), disk("SSD", "", 500)]),
                2,
                1000,
            ),
            (json!([disk("iSCSI", "a", 500), disk("iSCSI", "a", 500), disk("iSCSI", "b", 500)]), 2, 1000),
            (json!([disk("HDD", "a", 50), disk("HDD", "b", 50), disk("RAID", "", 100), disk("LVM", "", 20)]), 2, 100),
        ] {
            assert_eq!(Storage::of(&disks), Some(Storage { count, bytes }), "{disks}");
        }
        assert_eq!(Storage::of(&Value::Null), None);
    }
}
