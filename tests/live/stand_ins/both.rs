//! Runs a command line through Slurm's own command, inside a site, and through the stand-in outside.

use std::{cell::RefCell, collections::HashMap, env, fmt::Write, process::Command};

use slurmrest::model::Release;
use tempfile::TempDir;

use crate::{
    common::{self, Finished},
    support::Site,
};

/// How often a line is tried, since clocks and the scheduler move while the two commands run.
const ATTEMPTS: usize = 4;

/// An exit status and standard output.
type Outcome = (Option<i32>, String);

pub struct Both {
    pub site: Site,
    pub release: Release,
    /// The links, and the stand-ins' cache.
    folder: TempDir,
    tokens: RefCell<HashMap<String, String>>,
    differences: RefCell<Vec<String>>,
    seed: u64,
}

impl Both {
    pub fn new(site: Site) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let links = folder.path().join("bin");
        common::run(common::slurmrest().arg("link-commands").arg(links)).success();
        Self {
            release: site.suite.release(),
            site,
            folder,
            tokens: RefCell::default(),
            differences: RefCell::default(),
            seed: env::var("SLURM_FORMATS_SEED").map_or(1, |seed| seed.parse().unwrap()),
        }
    }

    pub fn is_at_least(&self, major: u16, minor: u16) -> bool {
        self.release >= Release::new(major, minor)
    }

    /// Numbers for random lines, from `SLURM_FORMATS_SEED`.
    pub fn random(&self) -> fastrand::Rng {
        fastrand::Rng::with_seed(self.seed)
    }

    /// The number that submitting the job with this name returned.
    pub fn job(&self, name: &str) -> String {
        (self.site).sh(&format!(
            "squeue -ah -t all -n {name} -o %F | sort -n | head -1"
        ))
    }

    /// Runs a line of bash with Slurm's own commands.
    pub fn real(&self, user: &str, line: &str) -> Finished {
        self.site.try_sh_as(user, line)
    }

    /// Runs a line of bash with the stand-ins.
    pub fn stand_in(&self, user: &str, line: &str) -> Finished {
        let mut tokens = self.tokens.borrow_mut();
        let token = (tokens.entry(user.into())).or_insert_with(|| self.site.token(user));
        let folder = self.folder.path();
        common::run(
            (Command::new("/bin/bash").args(["-ec", line]).env_clear())
                .env("PATH", format!("{}/bin:/usr/bin:/bin", folder.display()))
                .env("HOME", folder)
                .env("TZ", "UTC")
                .env("SLURMRESTD_URL", self.site.url())
                .env("SLURM_JWT", token),
        )
    }

    /// Expects the same standard output and exit status from both. The line must change nothing.
    pub fn expect_same(&self, user: &str, line: &str) {
        self.expect_same_after(user, line, str::to_owned);
    }

    /// Like [`expect_same`](Self::expect_same), for each line of a text.
    pub fn expect_all_same(&self, user: &str, lines: &str) {
        let lines = lines.lines().map(str::trim);
        (lines.filter(|line| !line.is_empty())).for_each(|line| self.expect_same(user, line));
    }

    /// Like [`expect_same`](Self::expect_same), once `tidy` has taken out what may differ.
    pub fn expect_same_after(&self, user: &str, line: &str, tidy: impl Fn(&str) -> String) {
        let outcome = |run: &Finished| (run.code, tidy(&run.stdout));
        let mut real = self.real(user, line);
        for attempt in 1..=ATTEMPTS {
            let ours = self.stand_in(user, line);
            if outcome(&ours) == outcome(&real) {
                return;
            }
            let before = outcome(&std::mem::replace(&mut real, self.real(user, line)));
            if is_between(&before, &outcome(&ours), &outcome(&real)) {
                return;
            }
            if attempt == ATTEMPTS {
                let difference = describe(&outcome(&real), &outcome(&ours));
                let text = format!("{user}$ {line}\n{difference}{}", ours.stderr);
                self.differences.borrow_mut().push(text);
            }
        }
    }

    /// Fails if any line differed.
    pub fn finish(self) {
        let differences = self.differences.take();
        assert!(
            differences.is_empty(),
            "{} lines differ, with SLURM_FORMATS_SEED={}:\n\n{}",
            differences.len(),
            self.seed,
            differences.join("\n")
        );
    }
}

/// Whether ours is the later of Slurm's answers, but for digits that changed since the earlier.
fn is_between(before: &Outcome, ours: &Outcome, after: &Outcome) -> bool {
    let shape = |(code, text): &Outcome| (*code, text.len());
    let mut bytes = (before.1.bytes().zip(after.1.bytes())).zip(ours.1.bytes());
    ours == after
        || [before, after].map(shape) == [shape(ours); 2]
            && bytes.all(|((old, new), own)| own == new || old != new && own.is_ascii_digit())
}

/// The exit statuses, and the first lines that differ.
fn describe(real: &Outcome, ours: &Outcome) -> String {
    let mut text = format!("  exit: Slurm's {:?}, ours {:?}\n", real.0, ours.0);
    let (mut real, mut ours) = (real.1.split_inclusive('\n'), ours.1.split_inclusive('\n'));
    let pairs = std::iter::repeat_with(|| (real.next(), ours.next()));
    let pairs = pairs.take_while(|pair| *pair != (None, None));
    for (real, ours) in pairs.filter(|(real, ours)| real != ours).take(2) {
        let [real, ours] = [real, ours].map(Option::unwrap_or_default);
        let _ = writeln!(text, "  Slurm: {real:?}\n  ours:  {ours:?}");
    }
    text
}
