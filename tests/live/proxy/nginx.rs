//! Real nginx on loopback, running the configuration under examples/.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    path::PathBuf,
    process::{Child, Command},
};

use slurmrest::ClientBuilder;
use tempfile::TempDir;

use crate::support::{Site, wait_until};

const EXAMPLE: &str = include_str!("../../../examples/nginx/slurmrestd.conf");

const MAKE_CERTIFICATES: &str = "
new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1'
$new -subj /CN=ca -keyout ca.key -out ca.pem
for name in server client; do
  $new -subj /CN=$name -keyout $name.key -out $name.pem -CA ca.pem -CAkey ca.key \
    -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1
done
$new -subj /CN=self -keyout self.key -out self.pem -addext subjectAltName=IP:127.0.0.1
$new -subj /CN=127.0.0.1 -keyout unnamed.key -out unnamed.pem
$new -subj /CN=elsewhere -keyout elsewhere.key -out elsewhere.pem -addext subjectAltName=DNS:elsewhere
$new -subj /CN=issued -keyout issued.key -out issued.pem -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE
# As Slurm's TLS guide does it: a key with its parameters, and a certificate without extensions.
openssl ecparam -out guide.key -name prime256v1 -genkey
openssl req -new -key guide.key -subj /CN=restd | openssl x509 -req -CA ca.pem -CAkey ca.key -out guide.pem -sha384
cp self.key expired.key
# It is valid until the end of the present second.
openssl x509 -in self.pem -key self.key -days 0 -out expired.pem";

pub struct Nginx {
    process: Child,
    folder: TempDir,
    port: u16,
}

impl Nginx {
    /// Starts in front of a site, with each `(old, new)` text replaced in the example.
    pub async fn start(site: &Site, edits: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        let here = folder.path().display();
        let mut openssl = Command::new("bash");
        let made = openssl
            .args(["-ec", MAKE_CERTIFICATES])
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(made.status.success(), "{made:?}");

        let port = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        let local: [(&str, &str); 6] = [
            ("/run/slurmrestd-gate", &format!("{here}/gate")),
            ("/run/slurmrestd-cache", &format!("{here}/cache")),
            (
                "/run/slurmrestd/slurmrestd.sock",
                &site.socket().display().to_string(),
            ),
            ("/etc/ssl/slurm", &here.to_string()),
            ("listen 443", &format!("listen 127.0.0.1:{port}")),
            (
                "access_log off",
                &format!("access_log {here}/upstream.log brief"),
            ),
        ];
        let mut example = EXAMPLE.to_owned();
        for (old, new) in local.iter().chain(edits) {
            assert!(example.contains(old), "the example has no {old:?}");
            example = example.replace(old, new);
        }
        let configuration = format!(
            "daemon off; master_process off; pid {here}/pid; error_log {here}/error.log;
             events {{ worker_connections 900; }}
             http {{
                 log_format brief '$status $request_method $uri';
                 log_format sizes '$uri $body_bytes_sent';
                 access_log {here}/sent.log sizes;
                 {example}
             }}"
        );
        let path = folder.path().join("nginx.conf");
        fs::write(&path, configuration).unwrap();
        let process = Command::new("/usr/sbin/nginx")
            .arg("-c")
            .arg(path)
            .spawn()
            .unwrap();
        let nginx = Self {
            process,
            folder,
            port,
        };
        wait_until("nginx listens", async || {
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        })
        .await;
        nginx
    }

    /// Points a client at the proxy instead of the site.
    pub fn route(&self, builder: ClientBuilder) -> ClientBuilder {
        builder.url(self.url()).ca_file(self.file("ca.pem"))
    }

    pub fn url(&self) -> String {
        format!("https://127.0.0.1:{}/rest", self.port)
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The size of each body that a client was sent for a path with this end.
    pub fn sizes_sent(&self, end: &str) -> Vec<u64> {
        let log = fs::read_to_string(self.file("sent.log")).unwrap();
        let replies = log.lines().filter_map(|line| line.rsplit_once(' '));
        let replies = replies.filter(|(path, _)| path.ends_with(end));
        replies.map(|(_, size)| size.parse().unwrap()).collect()
    }

    /// How many requests that got past the cache were logged as `STATUS METHOD PATH` with this text.
    pub fn misses(&self, text: &str) -> usize {
        let log = fs::read_to_string(self.file("upstream.log")).unwrap();
        log.lines().filter(|line| line.contains(text)).count()
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
