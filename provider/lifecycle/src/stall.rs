//! Notices when waiting requests may be holding all of the engine's workers.

use std::sync::Weak;
use std::sync::atomic::Ordering;
use std::time::Duration;

use awsmux_scheduler::metrics;

use crate::run::Run;

const PATIENCE_SECONDS: u32 = 30;
const QUEUES: [&str; 5] = ["group", "shared", "rule", "rate", "batch"];

/// Advises once, then ends. Only components are told `--parallel`, so this cannot be certain.
pub(crate) async fn watch(run: Weak<Run>) {
    let (mut arrivals, mut stalled_seconds) = (0, 0);
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let Some(run) = run.upgrade() else { return };
        let before = std::mem::replace(&mut arrivals, run.arrivals.load(Ordering::Relaxed));
        let queued = metrics::queued(&QUEUES);
        stalled_seconds = if queued > 0 && arrivals == before { stalled_seconds + 1 } else { 0 };
        if stalled_seconds == PATIENCE_SECONDS {
            let advice = format!(
                "awsmux has had requests queued for {PATIENCE_SECONDS} s ({queued} now), and no new one has arrived. Each \
                 holds one of the engine's workers, so if other resources are still to come, raise --parallel."
            );
            return run.engine.warn("", advice);
        }
    }
}
