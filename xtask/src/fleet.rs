//! `cargo xtask fleet`

use std::io::{self, BufWriter, ErrorKind, Write};

use anyhow::Result;
use jiff::Timestamp;
use lab::fleet::{Detail, Fleet};

#[derive(clap::Args)]
pub struct Options {
    /// How many sites, of ten Agents and 23 objects each
    sites: usize,
    /// Include all built-in kinds, which makes about 47 objects a site
    #[arg(long)]
    rich: bool,
    /// The same seed and time give the same fleet
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The fleet's present, in RFC 3339 [default: now]
    #[arg(long, value_name = "TIME")]
    at: Option<Timestamp>,
}

pub fn run(options: &Options) -> Result<()> {
    let detail = if options.rich { Detail::Rich } else { Detail::Lean };
    let fleet = Fleet::new(options.seed, options.sites, detail, options.at.unwrap_or_else(Timestamp::now));
    match write_lines(fleet.objects(), io::stdout().lock()) {
        // The reader has all that it wants, as `head` does.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => Ok(outcome?),
    }
}

pub fn write_lines(objects: impl Iterator<Item = serde_json::Value>, output: impl Write) -> io::Result<()> {
    let mut output = BufWriter::with_capacity(1 << 16, output);
    for object in objects {
        serde_json::to_writer(&mut output, &object)?;
        output.write_all(b"\n")?;
    }
    output.flush()
}
