//! What a quiet poll costs the server while 10,000 jobs are watched, beside one list of all jobs.
//!
//! `cargo bench --features cli --bench watch`. It fails if a poll takes more than two requests or
//! more than a fiftieth of the list's bytes.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use futures_util::StreamExt;
use slurmrest::{mock::Site, model::JobId};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    time::sleep,
};

const JOBS: u32 = 10_000;
const INTERVAL: Duration = Duration::from_secs(2);
const POLLS: usize = 4;

/// Requests, and the bytes of their replies with the headers.
#[derive(Debug, Clone, Copy, Default)]
struct Cost {
    requests: usize,
    bytes: usize,
}

/// The traffic through the relay, in bursts that a silence of nearly an interval sets apart.
#[derive(Default)]
struct Meter {
    bursts: Vec<Cost>,
    last_reply: Option<Instant>,
}

#[tokio::main]
async fn main() -> Result<()> {
    println!("release  list bytes  poll requests  poll bytes  list/poll");
    for release in ["22.05", "23.11", "26.05"] {
        let (list, poll) = measure(release).await?;
        let ratio = list.bytes / poll.bytes;
        let Cost { requests, bytes } = poll;
        println!(
            "{release:7}  {:10}  {requests:13}  {bytes:10}  {ratio:9}",
            list.bytes
        );
        ensure!(requests <= 2 && ratio >= 50, "a poll costs too much");
    }
    Ok(())
}

/// The cost of listing the jobs, and that of the dearest quiet poll.
async fn measure(release: &str) -> Result<(Cost, Cost)> {
    let site = Site::new("alpha").partition("batch", "Default=YES");
    let site = site.account("lab", "").user("alice", "Account=lab");
    let site = (0..JOBS).fold(site, |site, _| site.job("alice", ""));
    let mock = site.start(release).await?;
    let meter = Arc::<Mutex<Meter>>::default();
    let url = relay(mock.url().replace("http://", ""), Arc::clone(&meter)).await?;
    let slurm = mock.client_builder("alice").url(url);
    let slurm = slurm.timeout(Duration::from_secs(600)).connect().await?;
    let take = || std::mem::take(&mut *meter.lock().unwrap()).bursts;

    take();
    ensure!(slurm.jobs().await?.len() == JOBS as usize);
    let list = take()[0];

    // `update_time` cannot rule out a change in the last few seconds.
    sleep(2 * INTERVAL).await;
    let watcher = slurm.watcher().interval(INTERVAL);
    let mut events = watcher.events((1..=JOBS).map(JobId::from));
    events.by_ref().take(JOBS as usize).count().await;
    take();
    while meter.lock().unwrap().bursts.len() <= POLLS {
        sleep(INTERVAL / 10).await;
    }
    let polls = &take()[..POLLS];
    let most = |part: fn(&Cost) -> usize| polls.iter().map(part).max().unwrap_or(0);
    let (requests, bytes) = (most(|it| it.requests), most(|it| it.bytes));
    Ok((list, Cost { requests, bytes }))
}

async fn relay(upstream: String, meter: Arc<Mutex<Meter>>) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(pass(client, upstream.clone(), Arc::clone(&meter)));
        }
    });
    Ok(url)
}

async fn pass(mut client: TcpStream, upstream: String, meter: Arc<Mutex<Meter>>) -> Result<()> {
    let mut server = TcpStream::connect(upstream).await?;
    let (mut up, mut down) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    loop {
        tokio::select! {
            length = client.read(&mut up) => {
                let length @ 1.. = length? else { return Ok(()) };
                if up.starts_with(b"GET ") {
                    meter.lock().unwrap().count_request();
                }
                server.write_all(&up[..length]).await?;
            }
            length = server.read(&mut down) => {
                let length @ 1.. = length? else { return Ok(()) };
                meter.lock().unwrap().count_reply(length);
                client.write_all(&down[..length]).await?;
            }
        }
    }
}

impl Meter {
    fn count_request(&mut self) {
        if (self.last_reply).is_none_or(|at| at.elapsed() > INTERVAL * 9 / 10) {
            self.bursts.push(Cost::default());
        }
        self.bursts.last_mut().unwrap().requests += 1;
    }

    fn count_reply(&mut self, bytes: usize) {
        self.bursts.last_mut().unwrap().bytes += bytes;
        self.last_reply = Some(Instant::now());
    }
}
