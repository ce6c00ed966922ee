//! A server's block devices, as an Agent's inventory lists them.
//!
//! The list has every device, usable or not: the drive with the discovery image, each path to a LUN, and the multipath
//! device over those paths. See `DiskIsEligible` in openshift/assisted-service, internal/hardware/validator.go.

use serde_json::{Value, json};

const GB: u64 = 1_000_000_000;
const LUN_BYTES: u64 = 2000 * GB;
/// The number that the LUN's WWN ends in, which no local disk has.
const LUN: u8 = 9;

#[derive(Clone, Copy)]
pub enum Storage {
    /// Four local disks.
    Local,
    /// Two local disks, and one Fibre Channel LUN with two paths.
    San,
}

pub struct Disks {
    pub storage: Storage,
    /// The server's serial number.
    pub serial: u64,
}

impl Disks {
    pub fn installation_id(&self) -> String {
        self.id(0)
    }

    pub fn list(&self) -> Value {
        let mut disks = match self.storage {
            Storage::Local => (0..4).map(|disk| self.local(disk)).collect(),
            Storage::San => vec![self.local(0), self.local(1), self.lun_path(2), self.lun_path(3), self.multipath()],
        };
        disks.push(iso_drive());
        disks.into()
    }

    fn local(&self, disk: u8) -> Value {
        let gigabytes: u64 = if disk == 0 { 480 } else { 960 << (self.serial % 3) };
        json!({
            "id": self.id(disk),
            "byID": self.id(disk),
            "byPath": format!("/dev/disk/by-path/pci-0000:65:00.0-scsi-0:2:{disk}:0"),
            "path": format!("/dev/{}", scsi_name(disk)),
            "name": scsi_name(disk),
            "driveType": if disk < 3 { "SSD" } else { "HDD" },
            "hctl": format!("0:2:{disk}:0"),
            "vendor": "ATA",
            "model": format!("DC{gigabytes}"),
            "serial": format!("S{:010X}{disk}", self.serial),
            "wwn": self.wwn(disk),
            "sizeBytes": gigabytes * GB,
            "bootable": disk == 0,
            "installationEligibility": eligible(),
            "ioPerf": {"syncDurationMilliseconds": 1 + (self.serial + u64::from(disk)) % 6},
        })
    }

    /// The paths share a WWN, so each is known by its path.
    fn lun_path(&self, disk: u8) -> Value {
        let by_path = format!("/dev/disk/by-path/pci-0000:98:00.{}-fc-0x2000000{disk}-lun-1", disk % 2);
        json!({
            "id": by_path,
            "byPath": by_path,
            "path": format!("/dev/{}", scsi_name(disk)),
            "name": scsi_name(disk),
            "driveType": "FC",
            "hctl": format!("{disk}:0:0:1"),
            "wwn": self.wwn(LUN),
            "sizeBytes": LUN_BYTES,
            "installationEligibility": ineligible("This is one path of a multipath device"),
        })
    }

    fn multipath(&self) -> Value {
        json!({
            "id": self.id(LUN),
            "byID": self.id(LUN),
            "path": "/dev/dm-0",
            "name": "dm-0",
            "driveType": "Multipath",
            "wwn": self.wwn(LUN),
            "sizeBytes": LUN_BYTES,
            "installationEligibility": eligible(),
        })
    }

    fn id(&self, disk: u8) -> String {
        format!("/dev/disk/by-id/wwn-{}", self.wwn(disk))
    }

    fn wwn(&self, disk: u8) -> String {
        format!("0x500253{:09x}{disk}", self.serial)
    }
}

fn iso_drive() -> Value {
    json!({
        "id": "/dev/sr0",
        "path": "/dev/sr0",
        "name": "sr0",
        "driveType": "ODD",
        "model": "Virtual_CD",
        "sizeBytes": 1_310_720_000,
        "installationEligibility": ineligible("An optical drive cannot take the system"),
    })
}

fn scsi_name(disk: u8) -> String {
    format!("sd{}", char::from(b'a' + disk))
}

fn eligible() -> Value {
    json!({"eligible": true, "notEligibleReasons": []})
}

/// The controller omits `eligible` where it is false.
fn ineligible(reason: &str) -> Value {
    json!({"notEligibleReasons": [reason]})
}
