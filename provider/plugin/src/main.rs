//! The plugin's entry point.

mod doctor;
mod telemetry;
#[cfg(all(test, feature = "cloudcontrol", feature = "ec2"))]
mod tests;

use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use awsmux_lifecycle::{Provider, Registry, VERSION};
use awsmux_protocol::Engine;

const USAGE: &str = "\
awsmux is a Pulumi provider for AWS. The Pulumi engine starts it.

Usage:
  pulumi-resource-awsmux doctor [options]   show which accounts can be entered, their regions and their recorders
      --help                                how to choose accounts; by default it takes the whole organisation
  pulumi-resource-awsmux migrate [--forget] turn pulumi-aws resources into ours: < export.json > migrated.json
      --forget                              drop the Config resources instead, for a cfg.Baseline to adopt
  pulumi-resource-awsmux [engine address]   serve; without an address, wait to be attached
  pulumi-resource-awsmux schema             print the Pulumi schema
      --services <names>                    with these Cloud Control services (\"sqs sns\"), or \"all\"
  pulumi-resource-awsmux --version";

/// Two keep one slow request from delaying the rest. More would only cost memory.
const WORKER_THREADS: usize = 2;
/// Time for the last answers to leave the socket.
const LINGER: Duration = Duration::from_millis(50);

fn registry() -> Registry {
    let mut registry = Registry::default();
    awsmux_resources::register(&mut registry);
    #[cfg(feature = "cloudcontrol")]
    awsmux_cloudcontrol::register(&mut registry);
    #[cfg(feature = "ec2")]
    awsmux_ec2::register(&mut registry);
    registry
}

fn main() -> ExitCode {
    let arguments: Vec<_> =
        std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned()).collect();
    let mut stdout = std::io::stdout();
    let outcome = match arguments.first().map(String::as_str) {
        Some("schema") => {
            schema(&arguments[1..]).map_err(std::io::Error::other).and_then(|text| writeln!(stdout, "{text}"))
        }
        Some("migrate") => {
            awsmux_migrate::run(&registry(), &arguments[1..], std::io::stdin(), stdout, std::io::stderr())
        }
        Some("--version" | "-V") => writeln!(stdout, "{VERSION}"),
        Some("--help" | "-h" | "help") => writeln!(stdout, "{USAGE}"),
        Some("doctor") => return doctor::main(&arguments[1..]),
        _ => match engine_address(&arguments) {
            Ok(address) => serve(address),
            Err(unknown) => Err(std::io::Error::other(format!("unknown argument {unknown:?}\n\n{USAGE}"))),
        },
    };
    outcome
        .inspect_err(|error| eprintln!("pulumi-resource-awsmux: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn schema(options: &[String]) -> Result<String, String> {
    let options = options.join(" ");
    let mut words = options.split([' ', ',', '=']).filter(|word| !word.is_empty());
    let services: Vec<_> = match words.next() {
        None | Some("--services") => words.collect(),
        Some(unknown) => return Err(format!("unknown argument {unknown:?}\n\n{USAGE}")),
    };
    registry().schema(&services).map(|schema| format!("{schema:#}")).map_err(|error| error.to_string())
}

/// The engine puts its own logging and tracing flags, some with values, before its address.
fn engine_address(arguments: &[String]) -> Result<Option<&str>, &str> {
    match arguments {
        [] => Ok(None),
        [.., last] if last.starts_with('-') => Ok(None),
        [.., flag, _] if flag == "--tracing" => Ok(None),
        [.., last] if last.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok()) => Ok(Some(last)),
        [.., last] => Err(last),
    }
}

fn serve(engine_address: Option<&str>) -> std::io::Result<()> {
    if engine_address.is_none() && std::io::stderr().is_terminal() {
        eprintln!("Waiting for a Pulumi engine to attach; Ctrl-C ends this. For the commands, add --help.");
    }
    // A panic's message can hold a secret; its place cannot.
    std::panic::set_hook(Box::new(|panic| {
        panic.location().into_iter().for_each(|place| eprintln!("awsmux panicked at {place}"))
    }));
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(WORKER_THREADS).enable_all().build()?;
    let outcome = runtime.block_on(async {
        let trouble = telemetry::start().await;
        let provider =
            Provider::new(registry(), engine_address).warning_of(trouble).on_cancel(telemetry::write_metrics_file);
        let ended = async {
            tokio::select! {
                _ = tokio::signal::ctrl_c() => {}
                () = Engine::gone(engine_address.unwrap_or_default()), if engine_address.is_some() => {}
            }
            provider.wind_down().await;
            telemetry::write_metrics_file();
            tokio::time::sleep(LINGER).await;
        };
        tokio::select! {
            () = ended => Ok(()),
            failed = awsmux_protocol::serve(provider.clone()) => failed,
        }
    });
    // A hanging name look-up must not keep the process alive.
    runtime.shutdown_background();
    outcome
}
