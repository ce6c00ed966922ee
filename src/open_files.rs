//! The process's limit of open files. Every watch holds a socket, so the usual soft limit of 1,024 is soon reached.

use std::error::Error;
use std::{fs, io, iter};

use rustix::io::Errno;

/// Raises the soft limit to the hard one.
pub fn raise_limit() {
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        tracing::warn!("cannot raise the limit of open files: {error}");
    }
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum OutOfFiles {
    #[error("the gateway has too many open files; raise its hard limit (`ulimit -Hn`), or add a replica")]
    Process,
    #[error("the gateway's machine has too many open files; raise its limit (`fs.file-max`)")]
    Machine,
}

impl OutOfFiles {
    /// The lack of files that caused an error, if one did.
    pub fn behind(error: &(dyn Error + 'static)) -> Option<Self> {
        let mut causes = iter::successors(Some(error), |&error| error.source());
        let named = causes.find_map(|cause| match cause.downcast_ref::<io::Error>() {
            Some(cause) => Self::named_by(cause),
            None => cause.downcast_ref::<Self>().copied(),
        });
        // Some errors hide it. A name lookup that cannot open a socket says only that the name is unknown.
        named.or_else(|| Self::named_by(&fs::File::open("/dev/null").err()?))
    }

    fn named_by(error: &io::Error) -> Option<Self> {
        match Errno::from_io_error(error)? {
            Errno::MFILE => Some(Self::Process),
            Errno::NFILE => Some(Self::Machine),
            _ => None,
        }
    }
}
