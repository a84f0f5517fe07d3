//! Measures the memory that the process holds.

use std::{fmt, fs};

use graph_runtime::{Device, Live};

const MIB: usize = 1 << 20;

pub(crate) fn free_bytes(device: &Device) -> usize {
    device.stream().unwrap().context().mem_get_info().unwrap().0
}

/// The memory in use at one moment.
pub(crate) struct Usage {
    resident: usize,
    pub(crate) free_on_device: usize,
    pub(crate) live: Live,
}

impl Usage {
    pub(crate) fn now(device: &Device) -> Self {
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
        let kib: usize = line.trim_end_matches("kB").trim().parse().unwrap();
        Self { resident: kib << 10, free_on_device: free_bytes(device), live: Live::now() }
    }

    /// Allows for the allocators, which take memory in large pieces and keep some.
    #[track_caller]
    pub(crate) fn assert_flat_since(&self, before: &Self) {
        println!("  before: {before}\n  after:  {self}");
        assert_eq!(self.live, before.live);
        assert!(self.resident <= before.resident + 4 * MIB, "the host's memory has grown");
        assert!(self.free_on_device + 4 * MIB >= before.free_on_device, "the GPU has less free");
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (resident, free) = (self.resident >> 10, self.free_on_device >> 10);
        write!(f, "{resident} KiB resident, {free} KiB free on the GPU, {:?}", self.live)
    }
}
