//! What it took to import the fleet.

use std::time::Duration;

use anyhow::Result;

use super::Bench;
use super::dataset::Dataset;
use super::table::{Figure, Table, Target};

pub fn measure(_: &Bench, dataset: &Dataset, table: &mut Table) -> Result<()> {
    let loading = &dataset.loading;
    let rate = |time: Duration| Figure::PerSecond(loading.objects as f64 / time.as_secs_f64());
    let work = format!("import of {} objects, {}", loading.objects, Figure::Bytes(loading.input_bytes));
    table.compare(&work, rate(loading.import_time), "COPY", rate(loading.copy_time), Target::AtLeast(0.6));
    table.note("↳ time", Figure::Time(loading.import_time));
    table.limit("↳ peak memory", Figure::Bytes(loading.import_memory), Figure::megabytes(300));
    table.note("↳ disk", Figure::Bytes(loading.disk));
    let each = Figure::Bytes(loading.agents_disk / loading.agents as u64);
    table.limit("↳ disk for an Agent: its first revision and its current row", each, Figure::Bytes(7000));
    Ok(())
}
