//! Rewrites a `pulumi stack export`, so that pulumi-aws's resources become awsmux's. It calls nothing.
//!
//! A resource that cannot be moved with certainty stays as it is, and the report says why.

mod access;
mod differences;
mod encoding;
mod export;
mod graph;
mod options;
mod place;
mod plan;
mod properties;
mod provider;
mod report;
mod value;

use std::fs::File;
use std::io::{self, Read, Write};

use awsmux_lifecycle::Registry;
use export::Export;
use options::{HELP, Options};
use plan::Plan;
use provider::Destination;

/// A value, or the sentence that tells the user why there is none.
type Result<T> = std::result::Result<T, String>;

/// Runs `migrate` with the arguments after that word. On an error nothing has been written to `output`.
pub fn run(
    registry: &Registry,
    arguments: &[String],
    input: impl Read,
    mut output: impl Write,
    mut messages: impl Write,
) -> io::Result<()> {
    let options = Options::parse(arguments).map_err(io::Error::other)?;
    if options.help {
        return writeln!(output, "{HELP}");
    }
    let (migrated, report) =
        read(&options, input).and_then(|bytes| migrate(registry, &options, &bytes)).map_err(io::Error::other)?;
    match &options.out {
        Some(path) => write_new(path, &migrated)?,
        None => output.write_all(migrated.as_bytes()).and_then(|()| output.flush())?,
    }
    messages.write_all(report.as_bytes())
}

fn read(options: &Options, mut input: impl Read) -> Result<Vec<u8>> {
    if let Some(path) = &options.file {
        return std::fs::read(path).map_err(|cause| format!("cannot read {path:?}: {cause}"));
    }
    let mut bytes = Vec::new();
    input.read_to_end(&mut bytes).map_err(|cause| format!("cannot read the export: {cause}"))?;
    Ok(bytes)
}

/// Never overwrites: the file may be the only backup.
fn write_new(path: &str, text: &str) -> io::Result<()> {
    File::create_new(path)
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(|cause| io::Error::other(format!("cannot write the new file {path:?}: {cause}")))
}

/// The new export and the report.
fn migrate(registry: &Registry, options: &Options, bytes: &[u8]) -> Result<(String, String)> {
    let export = Export::parse(&encoding::decode(bytes)?)?;
    let plan = Plan::new(registry, options, &export.resources)?;
    let destination = Destination::new(&plan);
    let rewritten = graph::rewrite(&plan, &destination)?;
    let report = report::write(&plan, &destination, &rewritten);
    Ok((export.text_with(rewritten.resources), report))
}
