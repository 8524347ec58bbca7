//! A site as the scenario sees it, whether it is running or recorded.

use std::{mem, sync::Arc, time::Duration};

use slurmrest::{
    Client, ClientBuilder,
    auth::TokenSource,
    model::{Release, Timestamp},
};

use crate::{
    behaviour::{self, Stage},
    common::{Row, jwt, truth},
    lab,
    recording::{Answer, Ask, Recording},
    relay::Relay,
};

pub struct Site {
    /// `None` while replaying.
    lab: Option<lab::Site>,
    relay: Arc<Relay>,
    url: String,
    release: Release,
}

impl Site {
    pub async fn live(lab: lab::Site) -> Self {
        let release = lab.sh("sinfo --version | cut -d' ' -f2").parse().unwrap();
        Self::start(release, Recording::default(), Some(lab)).await
    }

    pub async fn replaying(release: Release, recording: Recording) -> Self {
        Self::start(release, recording, None).await
    }

    /// What `sinfo --version` says.
    pub fn release(&self) -> Release {
        self.release
    }

    /// Whether the release is older than one such as `"23.11"` or `"24.05.2"`.
    pub fn is_before(&self, release: &str) -> bool {
        self.release < release.parse().unwrap()
    }

    pub async fn client(&self, user: &str) -> Client {
        self.client_with(self.token(user)).connect().await.unwrap()
    }

    pub fn client_with(&self, token: String) -> ClientBuilder {
        Client::builder(&self.url).token(TokenSource::fixed(token))
    }

    /// Runs bash inside the site as root, with times in Unix seconds. Returns what it printed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.sh_as("root", script)
    }

    #[track_caller]
    pub fn sh_as(&self, user: &str, script: &str) -> String {
        let ask = Ask::Command {
            user: user.into(),
            script: script.into(),
        };
        let answer = self.answer(ask, |lab| Answer {
            status: 0,
            text: lab.sh_as(user, &format!("export SLURM_TIME_FORMAT=%s\n{script}")),
        });
        answer.text
    }

    /// Waits for at most a minute and a half until a command prints this.
    #[track_caller]
    pub fn wait_for(&self, command: &str, output: &str) {
        behaviour::confirm(self, command, output);
    }

    /// The rows of a command that prints a `|` table with a header.
    #[track_caller]
    pub fn table(&self, command: &str) -> Vec<Row> {
        truth::table(&self.sh(command), '|')
    }

    /// The records of `scontrol show`, hidden ones included.
    #[track_caller]
    pub fn show(&self, what: &str) -> Vec<Row> {
        truth::key_values(&self.sh(&format!("scontrol --all --oneliner show {what}")))
    }

    /// The time on the site's clock.
    pub fn now(&self) -> Timestamp {
        Timestamp::from_unix(self.sh("date +%s").parse().unwrap()).unwrap()
    }

    /// The last number of the API version through which the client last asked for a route that
    /// starts like this.
    pub fn api_of(&self, route: &str) -> u8 {
        let (family, rest) = route.split_once('/').unwrap();
        let requests = self.relay.requests.lock().unwrap().clone();
        let version = requests.iter().rev().find_map(|ask| {
            let Ask::Request { target, .. } = ask else {
                return None;
            };
            let path = target.split('?').next()?;
            let (number, found) = path
                .strip_prefix(&format!("/{family}/v0.0."))?
                .split_once('/')?;
            found.starts_with(rest).then(|| number.parse().unwrap())
        });
        version.expect(route)
    }

    /// Waits for a request that slurmrestd hangs up on, or for anything that the recording lacks.
    pub async fn first_unanswered(&self) -> Ask {
        let mut unanswered = self.relay.unanswered.subscribe();
        let ask = unanswered.wait_for(Option::is_some).await.unwrap();
        ask.clone().unwrap()
    }

    /// What has been recorded since the last call.
    pub fn take_recording(&self) -> Recording {
        self.relay.unanswered.send_replace(None);
        self.relay.requests.lock().unwrap().clear();
        mem::take(&mut self.relay.recording.lock().unwrap())
    }

    async fn start(release: Release, recording: Recording, lab: Option<lab::Site>) -> Self {
        let (relay, url) = Relay::start(recording, lab.as_ref().map(lab::Site::url)).await;
        Self {
            lab,
            relay,
            url,
            release,
        }
    }

    #[track_caller]
    fn answer(&self, ask: Ask, run: impl FnOnce(&lab::Site) -> Answer) -> Answer {
        let Some(lab) = &self.lab else {
            return self.relay.replay(&ask).expect("the recording is stale");
        };
        let answer = run(lab);
        self.relay
            .recording
            .lock()
            .unwrap()
            .push(ask, answer.clone());
        answer
    }
}

impl Stage for Site {
    fn url(&self) -> String {
        self.url.clone()
    }

    /// No token is recorded, so any will do for a replay.
    fn token(&self, user: &str) -> String {
        let token = jwt::token(user, 3600);
        match &self.lab {
            Some(lab) => jwt::sign(
                &std::fs::read(lab.key_file()).unwrap(),
                &jwt::claims(&token),
            ),
            None => token,
        }
    }

    fn run_command(&self, script: &str) -> Option<String> {
        Some(self.sh(script))
    }

    /// A replay has nothing to wait for.
    fn poll_interval(&self) -> Duration {
        Duration::from_millis(if self.lab.is_some() { 1000 } else { 100 })
    }
}
