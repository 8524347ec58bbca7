//! Lets a fork or an exit wait until no other thread is in the middle of Rust code.
//!
//! A lock that another thread holds at a fork stays locked in the child. Python itself takes one,
//! without the GIL, whenever one of our threads calls it. At an exit, Python kills a thread that
//! asks for the GIL, which aborts the process if that thread has Rust on its stack.

use std::{
    cell::Cell,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    thread,
    time::{Duration, Instant},
};

use pyo3::{exceptions::PySystemExit, prelude::*};

/// Every wait has an end, since a thread inside may need a lock of the one that waits.
const FORK_PATIENCE: Duration = Duration::from_secs(1);
const EXIT_PATIENCE: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_micros(100);

static THREADS_INSIDE: AtomicUsize = AtomicUsize::new(0);
static PENDING_FORKS: AtomicUsize = AtomicUsize::new(0);
static IS_EXITING: AtomicBool = AtomicBool::new(false);

thread_local! {
    static PASSES: Cell<usize> = const { Cell::new(0) };
    /// What a thread of the runtime holds while it is awake.
    static WORKER_PASS: Cell<Option<Pass>> = const { Cell::new(None) };
    static RUNS_THE_EXIT: Cell<bool> = const { Cell::new(false) };
}

/// Its thread is inside until it is dropped.
pub struct Pass(());

/// For a call from Python. During an exit it ends a daemon thread quietly, before Python kills it.
pub fn enter_from_python(py: Python<'_>) -> PyResult<Pass> {
    let pass = Pass::new(|| py.detach(|| wait_until(FORK_PATIENCE, has_no_fork)));
    if is_exiting() && PASSES.get() == 1 && !RUNS_THE_EXIT.get() {
        return Err(PySystemExit::new_err(()));
    }
    Ok(pass)
}

/// For one of our threads. There is no pass during an exit.
pub fn enter_from_rust() -> Option<Pass> {
    let pass = Pass::new(|| wait_until(FORK_PATIENCE, has_no_fork));
    (!is_exiting()).then_some(pass)
}

pub fn worker_wakes() {
    WORKER_PASS.set(enter_from_rust());
}

pub fn worker_sleeps() {
    WORKER_PASS.set(None);
}

/// Waits for something that a fork or an exit need not wait for.
pub fn wait_outside<T>(wait: impl FnOnce() -> T) -> T {
    let is_worker = WORKER_PASS.take().is_some();
    let outcome = wait();
    if is_worker {
        worker_wakes();
    }
    outcome
}

pub fn is_exiting() -> bool {
    IS_EXITING.load(SeqCst)
}

#[pyfunction]
pub fn before_fork(py: Python<'_>) {
    PENDING_FORKS.fetch_add(1, SeqCst);
    py.detach(|| wait_until(FORK_PATIENCE, is_alone));
}

#[pyfunction]
pub fn after_fork_in_parent() {
    PENDING_FORKS.fetch_sub(1, SeqCst);
}

#[pyfunction]
pub fn after_fork_in_child() {
    PENDING_FORKS.store(0, SeqCst);
    THREADS_INSIDE.store(PASSES.get().min(1), SeqCst);
}

#[pyfunction]
pub fn before_exit(py: Python<'_>) {
    RUNS_THE_EXIT.set(true);
    IS_EXITING.store(true, SeqCst);
    py.detach(|| wait_until(EXIT_PATIENCE, is_alone));
}

impl Pass {
    /// `wait_for_fork` tells whether the fork ended in time.
    fn new(wait_for_fork: impl Fn() -> bool) -> Self {
        if PASSES.get() == 0 {
            // Counted before it looks, so that either it sees the fork or the fork sees it.
            THREADS_INSIDE.fetch_add(1, SeqCst);
            let mut is_patient = true;
            while is_patient && !has_no_fork() {
                THREADS_INSIDE.fetch_sub(1, SeqCst);
                is_patient = wait_for_fork();
                THREADS_INSIDE.fetch_add(1, SeqCst);
            }
        }
        PASSES.set(PASSES.get() + 1);
        Self(())
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        PASSES.set(PASSES.get() - 1);
        if PASSES.get() == 0 {
            THREADS_INSIDE.fetch_sub(1, SeqCst);
        }
    }
}

fn has_no_fork() -> bool {
    PENDING_FORKS.load(SeqCst) == 0
}

fn is_alone() -> bool {
    THREADS_INSIDE.load(SeqCst) <= PASSES.get().min(1)
}

/// Returns false if the patience ran out.
fn wait_until(patience: Duration, condition: fn() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > patience {
            return false;
        }
        thread::sleep(POLL_INTERVAL);
    }
    true
}
