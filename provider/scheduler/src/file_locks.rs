//! Locks between the processes of one machine. The system frees a dead holder's at once.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use sha2::{Digest, Sha256};

use crate::{Lease, LockStore};

pub struct FileLocks {
    directory: PathBuf,
}

/// The files are never removed: a process could then lock a file that the next one no longer finds.
struct FileLease {
    file: File,
    path: PathBuf,
}

impl FileLocks {
    pub fn new(directory: PathBuf) -> Self {
        Self { directory }
    }

    /// Reading is enough to lock, so users can share files that another has created.
    fn open(&self, path: &Path) -> io::Result<File> {
        if !self.directory.is_dir() {
            std::fs::create_dir_all(&self.directory)?;
            #[cfg(unix)]
            drop(std::fs::set_permissions(&self.directory, std::os::unix::fs::PermissionsExt::from_mode(0o1777)));
        }
        match File::create_new(path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => File::open(path),
            created => created,
        }
    }
}

#[async_trait]
impl LockStore for FileLocks {
    async fn try_lock(&self, name: &str) -> Result<Option<Arc<dyn Lease>>, String> {
        // A digest, since a group's name may hold anything.
        let digest: String = Sha256::digest(name).iter().take(16).map(|byte| format!("{byte:02x}")).collect();
        let path = self.directory.join(digest).with_extension("lock");
        let failed =
            |error| format!("cannot lock {}: {error}; choose another folder with `locks.directory`", path.display());
        let file = self.open(&path).map_err(failed)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Arc::new(FileLease { file, path }))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(failed(error)),
        }
    }

    fn poll_interval(&self) -> Duration {
        Duration::from_millis(50)
    }
}

#[async_trait]
impl Lease for FileLease {
    /// If a cleaner has removed the file, another process can create and lock a new one.
    fn is_held(&self) -> bool {
        let (Ok(ours), Ok(there)) = (self.file.metadata(), self.path.metadata()) else { return false };
        ours.modified().ok() == there.modified().ok()
    }

    async fn release(&self) {
        drop(self.file.unlock());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_lock_has_one_holder_and_is_lost_with_its_file() {
        let directory = std::env::temp_dir().join(format!("awsmux-lock-test-{}", std::process::id()));
        let locks = FileLocks::new(directory.clone());
        let first = locks.try_lock("../a b/0").await.unwrap().unwrap();
        assert!(locks.try_lock("../a b/0").await.unwrap().is_none());
        drop(first);
        let second = locks.try_lock("../a b/0").await.unwrap().unwrap();
        assert!(second.is_held());
        std::fs::remove_dir_all(directory).unwrap();
        assert!(!second.is_held());
    }
}
