//! A HealthGate's command check.

use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};

use super::Health;
use crate::{Error, Result};

/// How much of each output stream is kept. The rest is read and dropped, so that the program never blocks.
const OUTPUT_LIMIT: u64 = 1 << 20;
/// A daemon that the program started can hold its streams open for ever.
const LAST_OUTPUT_WITHIN: Duration = Duration::from_millis(500);

pub(super) async fn check(command: &[String]) -> Result<Health> {
    let (program, arguments) = command.split_first().ok_or_else(|| Error::refused("`command` is empty"))?;
    let mut process = Command::new(program);
    process.args(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    #[cfg(unix)]
    process.process_group(0);
    let mut child = process.spawn().map_err(|cause| {
        let error = Error::refused(format!("cannot start {program}: {cause}"));
        match program.contains(' ') {
            true => error.advise("No shell splits `command`: give each argument as an item of its own."),
            false => error,
        }
    })?;
    let group = ProcessGroup::led_by(&child);
    let streams = futures::future::join(read(child.stdout.take()), read(child.stderr.take()));
    let streams = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(streams));
    let status = child.wait().await.map_err(|cause| Error::refused(format!("cannot wait for {program}: {cause}")))?;
    drop(group);
    if status.success() {
        return Ok(Health::Passing);
    }
    let streams = tokio::time::timeout(LAST_OUTPUT_WITHIN, streams).await;
    let (stdout, stderr) = streams.ok().and_then(Result::ok).unwrap_or_default();
    Ok(Health::Failing { reason: format!("{program} ended with {status}"), output: format!("{stdout}\n{stderr}") })
}

async fn read(stream: Option<impl AsyncRead + Unpin>) -> String {
    let mut kept = Vec::new();
    if let Some(mut stream) = stream {
        // Output only explains a failure, so losing it is none.
        let _ = (&mut stream).take(OUTPUT_LIMIT).read_to_end(&mut kept).await;
        let _ = tokio::io::copy(&mut stream, &mut tokio::io::sink()).await;
    }
    String::from_utf8_lossy(&kept).into_owned()
}

/// Kills what the program started when it is dropped: a script that hangs would leave its children in every round.
struct ProcessGroup(Option<u32>);

impl ProcessGroup {
    fn led_by(child: &Child) -> Self {
        Self(child.id())
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(leader) = self.0.and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?)) {
            // This fails if all of them have ended.
            let _ = rustix::process::kill_process_group(leader, rustix::process::Signal::KILL);
        }
    }
}
