//! The physical servers, as an Agent's inventory and as a BareMetalHost.

use serde_json::{Value, json};

use super::disks::{Disks, Storage};
use super::object::{BARE_METAL_HOST, parts, rng_of, signed_url, uid_of};
use super::site::Site;

const GIB: u64 = 1 << 30;

const CPU_FLAGS: &str = "fpu vme de pse tsc msr pae mce cx8 apic sep mtrr pge mca cmov pat pse36 clflush mmx fxsr sse \
    sse2 ht syscall nx pdpe1gb rdtscp lm constant_tsc rep_good nopl xtopology nonstop_tsc cpuid aperfmperf pni \
    pclmulqdq monitor ssse3 fma cx16 pcid sse4_1 sse4_2 x2apic movbe popcnt aes xsave avx f16c rdrand lahf_lm abm \
    3dnowprefetch cat_l3 cdp_l3 ssbd mba ibrs ibpb stibp fsgsbase bmi1 avx2 smep bmi2 erms invpcid cqm rdt_a avx512f \
    avx512dq rdseed adx smap avx512ifma clflushopt clwb avx512cd sha_ni avx512bw avx512vl xsaveopt xsavec xgetbv1 \
    xsaves cqm_llc wbnoinvd arat avx512vbmi umip pku ospke avx512_vbmi2 gfni vaes vpclmulqdq avx512_vnni rdpid fsrm";

/// Manufacturer, product, processor, its threads and its clock.
const MODELS: [(&str, &str, &str, u32, u32); 4] = [
    ("Dell Inc.", "PowerEdge R660", "Intel(R) Xeon(R) Gold 6430", 64, 2100),
    ("HPE", "ProLiant DL325 Gen11", "AMD EPYC 9354P 32-Core Processor", 64, 3250),
    ("Lenovo", "ThinkEdge SE450", "Intel(R) Xeon(R) Silver 4314", 32, 2400),
    ("Supermicro", "AS-2025HS-TNR", "AMD EPYC 9454 48-Core Processor", 192, 2750),
];

/// One server. All of it follows from its place, so that it stays the same when it is installed again.
pub struct Server {
    pub hostname: String,
    pub id: String,
    address: String,
    bmc_address: String,
    model: usize,
    memory_gib: u64,
    serial: u64,
    has_gpu: bool,
    storage: Storage,
}

impl Server {
    pub fn of(site: &Site, slot: usize) -> Self {
        let hostname = format!("{}-node{slot}", site.name);
        let mut rng = rng_of(&hostname);
        Self {
            id: uid_of(&format!("host/{hostname}")),
            address: format!("{}.{}", site.subnet(), 10 + slot),
            bmc_address: format!("{}.{}", site.subnet(), 210 + slot),
            model: rng.usize(..MODELS.len()),
            memory_gib: [64, 96, 128, 128, 192, 256, 256, 384, 512, 1024][rng.usize(..10)],
            serial: rng.u64(..1 << 36),
            has_gpu: rng.usize(..8) == 0,
            storage: if slot % 5 == 4 { Storage::San } else { Storage::Local },
            hostname,
        }
    }

    pub fn disks(&self) -> Disks {
        Disks { storage: self.storage, serial: self.serial }
    }

    pub fn inventory(&self) -> Value {
        let (manufacturer, product, processor, threads, megahertz) = MODELS[self.model];
        let gpu = json!({
            "address": "0000:ca:00.0",
            "name": "L4",
            "vendor": "NVIDIA",
            "vendorID": "10de",
            "deviceID": "27b8",
        });
        let mut inventory = json!({
            "hostname": self.hostname,
            "bmcAddress": self.bmc_address,
            "bmcV6Address": "::/0",
            "boot": {"currentBootMode": "uefi"},
            "cpu": {"architecture": "x86_64", "modelName": processor, "count": threads, "clockMegahertz": megahertz},
            "memory": {"physicalBytes": self.memory_gib * GIB, "usableBytes": self.memory_gib * GIB / 64 * 63},
            "systemVendor": {
                "manufacturer": manufacturer,
                "productName": product,
                "serialNumber": self.serial_number(),
            },
            "gpus": self.has_gpu.then_some([gpu]),
        });
        inventory["cpu"]["flags"] = CPU_FLAGS.split(' ').collect();
        inventory["disks"] = self.disks().list();
        inventory["interfaces"] = (0..4).map(|port| self.interface(port)).collect();
        inventory
    }

    pub fn bare_metal_host(&self, site: &Site) -> Value {
        let (manufacturer, product, processor, threads, _) = MODELS[self.model];
        let mut labels = site.labels();
        labels["infraenvs.agent-install.openshift.io"] = site.name.as_str().into();
        let spec = json!({
            "online": true,
            "bootMode": "UEFI",
            "bootMACAddress": self.mac_address(0),
            "automatedCleaningMode": "disabled",
            "bmc": {
                "address": format!("redfish-virtualmedia://{}/redfish/v1/Systems/1", self.bmc_address),
                "credentialsName": format!("{}-bmc", self.hostname),
            },
            "image": {"format": "live-iso", "url": signed_url(&format!("images/{}.iso", site.name))},
        });
        let status = json!({
            "operationalStatus": "OK",
            "poweredOn": true,
            "errorCount": 0,
            "provisioningFailCount": 0,
            "errorMessage": "",
            "lastUpdated": site.probed,
            "provisioning": {"ID": uid_of(&self.id), "state": "provisioned"},
            "hardware": {
                "hostname": self.hostname,
                "ramMebibytes": self.memory_gib * 1024,
                "cpu": {"arch": "x86_64", "model": processor, "count": threads},
                "systemVendor": {
                    "manufacturer": manufacturer,
                    "productName": product,
                    "serialNumber": self.serial_number(),
                },
            },
        });
        let identity = BARE_METAL_HOST.named(&site.host_namespace(), &self.hostname, site.opened);
        identity.complete(parts(json!({"labels": labels}), spec, status))
    }

    /// A static address for its first port, as an NMStateConfig's spec.
    pub fn static_network(&self) -> Value {
        let ipv4 = json!({"enabled": true, "dhcp": false, "address": [{"ip": self.address, "prefix-length": 24}]});
        json!({
            "interfaces": [{"name": "ens1f0", "macAddress": self.mac_address(0)}],
            "config": {"interfaces": [{"name": "ens1f0", "type": "ethernet", "state": "up", "ipv4": ipv4}]},
        })
    }

    fn interface(&self, port: u64) -> Value {
        let is_cabled = port < 2;
        json!({
            "name": format!("ens1f{port}"),
            "biosDevName": format!("p1p{}", port + 1),
            "macAddress": self.mac_address(port),
            "ipV4Addresses": Vec::from_iter((port == 0).then(|| format!("{}/24", self.address))),
            "ipV6Addresses": [],
            "flags": ["up", "broadcast", "multicast"],
            "hasCarrier": is_cabled,
            "speedMbps": if is_cabled { 25_000 } else { -1 },
            "mtu": 1500,
            "vendor": "0x8086",
            "product": "0x1593",
        })
    }

    fn mac_address(&self, port: u64) -> String {
        let [.., a, b, c, d, e] = (self.serial << 4 | port).to_be_bytes();
        format!("02:{a:02x}:{b:02x}:{c:02x}:{d:02x}:{e:02x}")
    }

    fn serial_number(&self) -> String {
        format!("SN{:09X}", self.serial)
    }
}
