//! The thread on which a mock serves and runs scripts, whatever the test's own runtime does.

use std::{io, net::TcpListener, thread};

use futures_util::FutureExt;
use tokio::{runtime, sync::oneshot};

use super::{http::serve, shared::Shared};

/// Dropping it closes the port and ends every script.
pub(super) struct Background(Option<(oneshot::Sender<()>, thread::JoinHandle<()>)>);

impl Background {
    pub fn start(listener: TcpListener, shared: Shared) -> io::Result<Self> {
        let runtime = runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let (stop, stopped) = oneshot::channel();
        let thread = thread::Builder::new().name("slurmrest-mock".into());
        let thread = thread.spawn(move || {
            runtime.spawn(serve(listener, shared.clone()));
            #[cfg(unix)]
            runtime.block_on(super::runner::run(&shared, stopped.map(drop)));
            #[cfg(not(unix))]
            runtime.block_on(stopped.map(drop));
        })?;
        Ok(Self(Some((stop, thread))))
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            // A panic there has been printed already.
            let _ = thread.join();
        }
    }
}
