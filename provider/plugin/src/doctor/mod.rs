//! `doctor`: finds out what a rollout would meet in each account, and only reads.

mod options;
mod problem;
mod progress;
mod report;
mod survey;
mod text;

use std::io::{self, Write};
use std::process::ExitCode;

use options::{Command, Options, USAGE};

const WRONG_USAGE: u8 = 2;

pub fn main(arguments: &[String]) -> ExitCode {
    let outcome = match Command::parse(arguments) {
        Ok(Command::Help) => print(USAGE).map(|()| true),
        Ok(Command::Examine(options)) => examine(&options),
        Err(error) => {
            eprintln!("pulumi-resource-awsmux doctor: {error}\nSee `pulumi-resource-awsmux doctor --help`.");
            return ExitCode::from(WRONG_USAGE);
        }
    };
    match outcome.inspect_err(|error| eprintln!("pulumi-resource-awsmux doctor: {error}")) {
        Ok(true) => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

/// Returns whether all is well.
fn examine(options: &Options) -> io::Result<bool> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let report = runtime.block_on(survey::run(options));
    // A hanging name look-up must not keep the process alive.
    runtime.shutdown_background();
    print(&if options.json { serde_json::to_string_pretty(&report)? } else { text::render(&report) })?;
    Ok(report.ok)
}

/// A reader that has seen enough, such as `head`, is no failure.
fn print(text: &str) -> io::Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}
