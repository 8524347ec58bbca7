//! A loopback relay that breaks some of the exchanges that pass through it.

use std::{
    collections::BTreeMap,
    io,
    net::SocketAddr,
    sync::{Arc, Mutex},
};

use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    task::JoinHandle,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    None,
    DropRequest,
    DropReply,
    CutReply,
    /// Cuts the reply, and leaves out its length so that HTTP sees nothing wrong.
    CutUnsizedReply,
    StallReply,
    DripReply,
    BadGateway,
    TooManyRequests,
}

/// How many of a hundred exchanges meet each fault.
pub const MIX: [(Fault, usize); 9] = [
    (Fault::None, 79),
    (Fault::DropRequest, 3),
    (Fault::DropReply, 3),
    (Fault::CutReply, 3),
    (Fault::CutUnsizedReply, 2),
    (Fault::StallReply, 1),
    (Fault::DripReply, 5),
    (Fault::BadGateway, 2),
    (Fault::TooManyRequests, 2),
];

pub struct Relay {
    pub url: String,
    dice: Arc<Mutex<Dice>>,
    task: JoinHandle<()>,
}

struct Dice {
    random: fastrand::Rng,
    thrown: BTreeMap<Fault, usize>,
}

impl Relay {
    pub async fn start(upstream: &str, seed: u64) -> Self {
        let upstream: SocketAddr = upstream.trim_start_matches("http://").parse().unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let random = fastrand::Rng::with_seed(seed);
        let dice = Arc::new(Mutex::new(Dice {
            random,
            thrown: BTreeMap::new(),
        }));
        let shared = Arc::clone(&dice);
        let task = tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(serve(client, upstream, Arc::clone(&shared)));
            }
        });
        Self { url, dice, task }
    }

    /// How often each fault has occurred.
    pub fn faults(&self) -> BTreeMap<Fault, usize> {
        self.dice.lock().unwrap().thrown.clone()
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Dice {
    /// A fault, and a number that says where in the reply it occurs.
    fn throw(&mut self) -> (Fault, usize) {
        let mut faults = MIX
            .into_iter()
            .flat_map(|(fault, share)| vec![fault; share]);
        let fault = faults.nth(self.random.usize(..100)).unwrap();
        *self.thrown.entry(fault).or_default() += 1;
        (fault, self.random.usize(..))
    }
}

async fn serve(client: TcpStream, upstream: SocketAddr, dice: Arc<Mutex<Dice>>) -> io::Result<()> {
    client.set_nodelay(true)?;
    let mut client = BufReader::new(client);
    let mut server = BufReader::new(TcpStream::connect(upstream).await?);
    loop {
        let request = read_message(&mut client).await?;
        let (fault, place) = dice.lock().unwrap().throw();
        match fault {
            Fault::DropRequest => return Ok(()),
            Fault::TooManyRequests => return client.write_all(&closing(429, b"slow down")).await,
            _ => server.write_all(&request.concat()).await?,
        }
        let [head, body] = read_message(&mut server).await?;
        let reply = [&head[..], &body].concat();
        let part = &reply[..place % reply.len()];
        match fault {
            Fault::DropReply => return Ok(()),
            Fault::CutReply => return client.write_all(part).await,
            Fault::CutUnsizedReply => {
                return client
                    .write_all(&closing(200, &body[..place % body.len().max(1)]))
                    .await;
            }
            Fault::BadGateway => return client.write_all(&closing(502, b"<html></html>")).await,
            Fault::StallReply => {
                client.write_all(part).await?;
                return client.read_u8().await.map(drop);
            }
            Fault::DripReply => {
                for piece in reply.chunks(place % 200 + 7) {
                    client.write_all(piece).await?;
                    tokio::task::yield_now().await;
                }
            }
            _ => client.write_all(&reply).await?,
        }
    }
}

/// The head and the body of a request or a reply.
async fn read_message(stream: &mut BufReader<TcpStream>) -> io::Result<[Vec<u8>; 2]> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if stream.read_line(&mut head).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let length = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
    stream.read_exact(&mut body).await?;
    Ok([head.into_bytes(), body])
}

/// A reply that ends where its connection does.
fn closing(status: u16, body: &[u8]) -> Vec<u8> {
    [
        format!("HTTP/1.1 {status} Whatever\r\nconnection: close\r\n\r\n").as_bytes(),
        body,
    ]
    .concat()
}
