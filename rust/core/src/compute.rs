use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};
use std::thread;

use fearless_simd::Level;

use crate::error::{Error, Result};

/// Below this many nanoseconds of work a thread costs more than it saves.
const WORK_PER_THREAD: usize = 150_000;

/// The widest vectors to use. `DEMUR_DISABLE_AVX512` shows what a processor without them would do.
static LEVEL: LazyLock<Level> = LazyLock::new(|| {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    if std::env::var_os("DEMUR_DISABLE_AVX512").is_some_and(|value| value == "1") {
        return best.as_avx2().map_or(best, Level::Avx2);
    }
    best
});

thread_local! {
    /// Whether this thread was started here. Only the caller's thread asks about interrupts.
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

/// How a call may use the processor. Results never depend on the number of threads.
///
/// Threads end with the call that starts them, so a process may fork between calls.
#[derive(Debug, Clone, Copy)]
pub struct Compute {
    pub(crate) level: Level,
    threads: Option<usize>,
    interrupted: fn() -> bool,
}

impl Compute {
    /// The best vector instructions of this CPU, on at most `threads` threads.
    ///
    /// `None` means `OMP_NUM_THREADS` if that is set, and else the available cores.
    pub fn new(threads: Option<usize>) -> Self {
        let from_environment =
            || std::env::var("OMP_NUM_THREADS").ok()?.split(',').next()?.trim().parse().ok();
        Self {
            level: *LEVEL,
            interrupted: || false,
            threads: threads.or_else(from_environment).filter(|&count| count > 0),
        }
    }

    /// The same with other vector instructions.
    pub fn with_level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    /// Long calls ask `interrupted` on the calling thread every so often, and fail if it says so.
    pub fn with_interrupt(self, interrupted: fn() -> bool) -> Self {
        Self { interrupted, ..self }
    }

    pub(crate) fn poll(self) -> Result<()> {
        if !IS_WORKER.get() && (self.interrupted)() { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// [`map`] for work that can fail or be interrupted; it returns the earliest task's error.
    pub(crate) fn try_map<Task: Send, Output: Send>(
        self,
        threads: usize,
        tasks: impl Iterator<Item = Task> + Send,
        work: impl Fn(Task) -> Result<Output> + Sync,
    ) -> Result<Vec<Output>> {
        // A call of a single task is short, so the first task starts without a poll.
        let run = |(place, task): (usize, Task)| {
            if place > 0 {
                self.poll()?;
            }
            work(task)
        };
        if threads <= 1 {
            return tasks.enumerate().map(run).collect();
        }
        let failed = AtomicBool::new(false);
        let tasks = tasks.enumerate().take_while(|_| !failed.load(Relaxed));
        let attempt = |task| run(task).inspect_err(|_| failed.store(true, Relaxed));
        map(threads, tasks, attempt).into_iter().collect()
    }

    /// The threads worth starting for about this many nanoseconds of work.
    pub(crate) fn threads_for(self, work: usize) -> usize {
        match work / WORK_PER_THREAD {
            0 | 1 => 1,
            worthwhile => {
                let cores = || thread::available_parallelism().map_or(1, usize::from);
                self.threads.unwrap_or_else(cores).min(worthwhile)
            }
        }
    }

    /// What each of `tasks` side-by-side tasks may use.
    pub(crate) fn shared_by(self, tasks: usize) -> Self {
        if tasks > 1 { Self { threads: Some(1), interrupted: || false, ..self } } else { self }
    }
}

impl Default for Compute {
    fn default() -> Self {
        Self::new(None)
    }
}

/// Runs `work` on every task, on the calling thread and `threads - 1` more, keeping their order.
pub(crate) fn map<Task: Send, Output: Send>(
    threads: usize,
    tasks: impl Iterator<Item = Task> + Send,
    work: impl Fn(Task) -> Output + Sync,
) -> Vec<Output> {
    if threads <= 1 {
        return tasks.map(work).collect();
    }
    let queue = Mutex::new(tasks.enumerate());
    let next = || queue.lock().expect("no task panics").next();
    let drain = || -> Vec<_> {
        std::iter::from_fn(next).map(|(place, task)| (place, work(task))).collect()
    };
    let help = || {
        IS_WORKER.set(true);
        drain()
    };
    let mut done = thread::scope(|scope| {
        // A thread that the system refuses leaves its share to the others.
        let others: Vec<_> = (1..threads)
            .filter_map(|_| thread::Builder::new().spawn_scoped(scope, help).ok())
            .collect();
        let mut done = drain();
        done.extend(others.into_iter().flat_map(|other| other.join().expect("no task panics")));
        done
    });
    done.sort_unstable_by_key(|&(place, _)| place);
    done.into_iter().map(|(_, output)| output).collect()
}

/// How many parts to cut work into. Several for each thread even out a slow core or a large part.
pub(crate) fn parts_for(threads: usize) -> usize {
    8 * threads - 7
}

/// Cuts up to `len` items off the front of `rest`, for one task to own.
pub(crate) fn take_front<'a, T>(rest: &mut &'a mut [T], len: usize) -> &'a mut [T] {
    let all = std::mem::take(rest);
    let (front, back) = all.split_at_mut(len.min(all.len()));
    *rest = back;
    front
}
