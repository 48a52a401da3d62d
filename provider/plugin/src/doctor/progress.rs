//! Progress on stderr: one line that is redrawn on a terminal, and plain lines elsewhere.

use std::io::{IsTerminal, Write};
use std::sync::{Arc, Mutex, Once};

use awsmux_scheduler::{Observer, locked};

use super::text::printable;

/// A line that wraps cannot be redrawn.
const WIDTH: usize = 79;

#[derive(Clone, Default)]
pub struct Progress {
    /// Whether the terminal shows a line of ours.
    drawn: Arc<Mutex<bool>>,
}

impl Progress {
    /// Progress that cannot be written is no reason to lose the report.
    pub fn show(&self, message: &str) {
        let (mut stderr, message) = (std::io::stderr(), printable(message));
        if stderr.is_terminal() {
            *locked(&self.drawn) = true;
            drop(write!(stderr, "\r{message:WIDTH$.WIDTH$}"));
        } else {
            drop(writeln!(stderr, "{message}"));
        }
    }

    pub fn clear(&self) {
        if std::mem::take(&mut *locked(&self.drawn)) {
            drop(write!(std::io::stderr(), "\r{:WIDTH$}\r", ""));
        }
    }

    /// Shows the first thing that holds `subject` up. Every retry of every region would bury the rest.
    pub fn observer(&self, subject: &str) -> Arc<dyn Observer> {
        Arc::new(FirstDelay { progress: self.clone(), subject: subject.into(), once: Once::new() })
    }
}

struct FirstDelay {
    progress: Progress,
    subject: String,
    once: Once,
}

impl Observer for FirstDelay {
    fn progress(&self, message: &str) {
        self.once.call_once(|| self.progress.show(&format!("{}: {message}", self.subject)));
    }
}
