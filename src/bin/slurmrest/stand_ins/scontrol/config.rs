//! `scontrol show config` and `scontrol ping`.

use std::{io::Write, process::ExitCode};

use anyhow::Result;
use slurmrest::model::{TimeSpan, Timestamp};

use super::{Session, or_null, report};
use crate::{
    output,
    stand_ins::{
        format::{commas, items, or},
        site::{self, Configuration},
    },
};

/// What scontrol prints, in order. `:` adds a number's unit, and `[]` gives each item a line.
const SETTINGS: &str = "\
    AccountingStorageBackupHost AccountingStorageEnforce AccountingStorageHost \
    AccountingStorageExternalHost AccountingStorageParameters AccountingStoragePort \
    AccountingStorageTRES AccountingStorageType AccountingStoreFlags AcctGatherEnergyType \
    AcctGatherFilesystemType AcctGatherInterconnectType AcctGatherNodeFreq:sec \
    AcctGatherProfileType AllowSpecResourcesUsage AuthAltTypes AuthAltParameters AuthInfo \
    AuthType BatchStartTimeout:sec BcastExclude BcastParameters BOOT_TIME BurstBufferType \
    CertgenParameters CertgenType CertmgrParameters CertmgrType CliFilterParameters \
    CliFilterPlugins ClusterName CommunicationParameters CompleteWait:sec CpuFreqDef \
    CpuFreqGovernors CredType DataParserParameters DebugFlags DefMem DependencyParameters \
    DisableRootJobs EioTimeout EnforcePartLimits Epilog[] EpilogMsgTime:usec EpilogSlurmctld[] \
    FairShareDampeningFactor FederationParameters FirstJobId GresTypes GpuFreqDef \
    GroupUpdateForce GroupUpdateTime:sec HASH_VAL HashPlugin HealthCheckInterval:sec \
    HealthCheckNodeState HealthCheckProgram HealthCheckTimeout:sec HttpParserType \
    InactiveLimit:sec InteractiveStepOptions JobAcctGatherFrequency JobAcctGatherType \
    JobAcctGatherParams JobCompHost JobCompLoc JobCompParams JobCompPass JobCompPort JobCompType \
    JobCompUser JobDefaults JobFileAppend JobRequeue JobSubmitPlugins KillOnBadExit KillWait:sec \
    LaunchParameters LicenseParameters Licenses LogTimeFormat MailDomain MailProg MaxArraySize \
    MaxBatchRequeue MaxDBDMsgs MaxJobCount MaxJobId MaxMem MaxNodeCount MaxStepCount \
    MaxTasksPerNode MCSPlugin MCSParameters MessageTimeout:sec MetricsAuthUsers MetricsParameters \
    MetricsType MinJobAge:sec MpiDefault MpiParams MULTIPLE_SLURMD NamespaceType NEXT_JOB_ID \
    NodeFeaturesPlugins OverTimeLimit:min PluginDir PlugStackConfig PreemptMode PreemptParameters \
    PreemptType PreemptExemptTime PrEpParameters PrEpPlugins PriorityParameters \
    PrioritySiteFactorParameters PrioritySiteFactorPlugin PriorityDecayHalfLife \
    PriorityCalcPeriod PriorityFavorSmall PriorityFlags PriorityMaxAge PriorityType \
    PriorityUsageResetPeriod PriorityWeightAge PriorityWeightAssoc PriorityWeightFairShare \
    PriorityWeightJobSize PriorityWeightPartition PriorityWeightQOS PriorityWeightTRES \
    PrivateData ProctrackType Prolog[] PrologEpilogTimeout EpilogTimeout PrologTimeout \
    PrologSlurmctld[] PrologFlags PropagatePrioProcess PropagateResourceLimits \
    PropagateResourceLimitsExcept RebootProgram ReconfigFlags RequeueExit RequeueExitHold \
    ResumeFailProgram ResumeProgram ResumeRate:nodes/min ResumeTimeout:sec ResvEpilog \
    ResvOverRun:min ResvProlog ReturnToService SchedulerParameters SchedulerTimeSlice:sec \
    SchedulerType ScronParameters SelectType SelectTypeParameters SlurmUser SlurmctldAddr \
    SlurmctldDebug SlurmctldHost[] SlurmctldHttpAuthParameters SlurmctldLogFile SlurmctldPort \
    SlurmctldSyslogDebug SlurmctldPrimaryOffProg SlurmctldPrimaryOnProg SlurmctldTimeout:sec \
    SlurmctldParameters SlurmdDebug SlurmdHttpAuthParameters SlurmdLogFile SlurmdParameters \
    SlurmdPidFile SlurmdPort SlurmdSpoolDir SlurmdSyslogDebug SlurmdTimeout:sec SlurmdUser \
    SlurmSchedLogFile SlurmSchedLogLevel SlurmctldPidFile SLURM_CONF SLURM_VERSION SrunEpilog \
    SrunPortRange SrunProlog StateSaveLocation SuspendExcNodes SuspendExcParts SuspendExcStates \
    SuspendProgram SuspendRate:nodes/min SuspendTime:sec SuspendTimeout:sec SwitchParameters \
    SwitchType TaskEpilog TaskPlugin TaskPluginParam TaskProlog TCPTimeout:sec TLSParameters \
    TLSType TmpFS TopologyParam TopologyPlugin TrackWCKey TreeWidth UsePam UnkillableStepProgram \
    UnkillableStepTimeout:sec UrlParserType VSizeFactor:percent WaitTime:sec X11Parameters";

/// The settings that slurmrestd has another name for.
const OTHER_NAMES: [(&str, &str); 4] = [
    ("PriorityWeightFairShare", "PriorityWeightFairshare"),
    ("SlurmctldHost", "controllers"),
    ("SlurmctldHttpAuthParameters", "SlurmctldHttpAuthParams"),
    ("SlurmdHttpAuthParameters", "SlurmdHttpAuthParams"),
];

pub async fn show(session: &Session) -> Result<ExitCode> {
    let slurm = &session.cluster.client;
    let Some(mut configuration) = site::configuration(slurm).await? else {
        return show_what_is_known(session).await;
    };
    // Only the database tells how Slurm was built.
    let clusters = slurm.clusters().await.unwrap_or_default();
    let own = configuration.get("ClusterName");
    let own = clusters.iter().find(|cluster| Some(&cluster.name) == own);
    let build = own.map(|cluster| cluster.flags.join(","));
    configuration.extend(build.map(|flags| ("ClusterFlags".to_owned(), flags)));
    report::not_given("the settings of plugins, such as those in cgroup.conf");
    let settings = Settings {
        session,
        configuration,
    };
    let lines = SETTINGS.split(' ').flat_map(|entry| settings.lines(entry));
    print(session, &settings.time("LastUpdate"), lines).await
}

/// Before 26.05 there is no route for the settings, but other replies tell a few.
async fn show_what_is_known(session: &Session) -> Result<ExitCode> {
    report::not_given("the configuration before Slurm 26.05; most settings are left out");
    let lines = [
        ("ClusterName".to_owned(), session.cluster.name().await?),
        ("SLURM_VERSION".to_owned(), session.release.to_string()),
    ];
    let now = session.time_format.show(Timestamp::now());
    print(session, &now, lines.into_iter()).await
}

async fn print(
    session: &Session,
    time: &str,
    lines: impl Iterator<Item = (String, String)>,
) -> Result<ExitCode> {
    output::write(|out| {
        writeln!(out, "Configuration data as of {time}")?;
        for (name, value) in lines {
            writeln!(out, "{name:<23} = {}", report::shown(&value))?;
        }
        writeln!(out)
    })?;
    ping(session).await
}

pub async fn ping(session: &Session) -> Result<ExitCode> {
    let pings = session.cluster.client.ping().await?;
    for (position, ping) in pings.iter().enumerate() {
        let role = match position {
            0 => "primary".to_owned(),
            1 if pings.len() == 2 => "backup".to_owned(),
            _ => format!("backup{position}"),
        };
        let host = report::shown(&ping.host);
        let state = if ping.responding { "UP" } else { "DOWN" };
        output::line(format_args!("Slurmctld({role}) at {host} is {state}"))?;
    }
    let is_up = pings.iter().any(|ping| ping.responding);
    Ok(u8::from(!is_up).into())
}

struct Settings<'a> {
    session: &'a Session,
    configuration: Configuration,
}

impl Settings<'_> {
    /// The names and values that an entry of [`SETTINGS`] stands for.
    fn lines(&self, entry: &str) -> Vec<(String, String)> {
        if let Some(name) = entry.strip_suffix("[]") {
            let line = |(index, item): (usize, &str)| (format!("{name}[{index}]"), item.to_owned());
            return items(self.get(name)).enumerate().map(line).collect();
        }
        if matches!(entry, "DefMem" | "MaxMem") {
            return vec![self.memory(entry)];
        }
        let (name, unit) = entry.split_once(':').unwrap_or((entry, ""));
        let value = self.value(name).map(|value| match unit {
            "min" if value == "65535" => "UNLIMITED".to_owned(),
            _ if unit.is_empty() || value.parse::<u64>().is_err() => value,
            _ => format!("{value} {unit}"),
        });
        Vec::from_iter(value.map(|value| (name.to_owned(), value)))
    }

    /// `None` if scontrol leaves the line out.
    fn value(&self, name: &str) -> Option<String> {
        let value = self.get(name);

        let index_among = |names: &[&str]| names.iter().position(|name| *name == value);
        let has_one_timeout = self.get("PrologTimeout") == self.get("EpilogTimeout");
        let timeout = |name: &str| self.get(name).parse().unwrap_or(u16::MAX - 1).to_string();
        let is_basic = self.get("PriorityType") == "priority/basic";
        Some(match name {
            "PriorityType" | "PriorityParameters" => or_null([value]),
            _ if name.starts_with("PrioritySite") => or_null([value]),
            _ if is_basic && (name.starts_with("Priority") || name.starts_with("FairShare")) => {
                return None;
            }
            "AllowSpecResourcesUsage" | "DisableRootJobs" | "TrackWCKey" | "UsePam" => {
                or(self.lists("ConfFlags", name).then_some("yes"), "no")
            }
            "GroupUpdateForce" | "JobFileAppend" | "JobRequeue" | "KillOnBadExit" => {
                u8::from(value == "yes").to_string()
            }
            "AccountingStorageEnforce" | "PrivateData" => or([value], "none"),
            "BOOT_TIME" => self.time(name),
            "CpuFreqGovernors" if value.is_empty() => {
                report::not_given("CpuFreqGovernors; Slurm's default is shown");
                "OnDemand,Performance,UserSpace".to_owned()
            }
            // There is no slurm.conf here that could differ from the controller's.
            "HASH_VAL" => "Match".to_owned(),
            "MULTIPLE_SLURMD" => self.lists("ClusterFlags", name).then(|| "yes".to_owned())?,
            "PreemptExemptTime" => or(value.parse().map(TimeSpan::from_secs), "NONE"),
            "PreemptMode" => site::spell_preempt_mode(value),
            "PriorityFlags" => self.priority_flags(),
            "PrologEpilogTimeout" => has_one_timeout.then(|| timeout("PrologTimeout"))?,
            "PrologTimeout" | "EpilogTimeout" => (!has_one_timeout).then(|| timeout(name))?,
            "PropagatePrioProcess" => index_among(&["off", "on", "nicer"])?.to_string(),
            "ReturnToService" => index_among(&["none", "non_responsive_only", "all"])?.to_string(),
            "SelectTypeParameters" if matches!(value, "" | "NONE") => return None,
            "SlurmUser" | "SlurmdUser" => format!("{value}({})", self.get(&format!("{name}Id"))),
            "SlurmctldPort" => {
                let count = self.get("SlurmctldPortCount");
                match (value.parse::<u64>(), count.parse::<u16>()) {
                    (Ok(first), Ok(count @ 2..)) => {
                        format!("{first}-{}", first.saturating_add(u64::from(count) - 1))
                    }
                    _ => value.to_owned(),
                }
            }
            "SrunPortRange" => or([value], "0-0"),
            "TaskPluginParam" => or([value], "(null type)"),
            _ => or_null([value]),
        })
    }

    fn get(&self, name: &str) -> &str {
        let other = OTHER_NAMES.iter().find(|(printed, _)| *printed == name);
        let name = other.map_or(name, |(_, sent)| sent);
        self.configuration.get(name).map_or("", String::as_str)
    }

    fn lists(&self, name: &str, item: &str) -> bool {
        self.get(name).split(',').any(|listed| listed == item)
    }

    fn time(&self, name: &str) -> String {
        let time = self.get(name).parse().ok().and_then(Timestamp::from_unix);
        self.session.time_format.show_or(time, "Unknown")
    }

    fn memory(&self, prefix: &str) -> (String, String) {
        let names = ["PerCPU", "PerNode"].map(|ending| format!("{prefix}{ending}"));
        let amount = |name: String| Some((self.get(&name).parse::<u64>().ok()?, name));
        match (names.into_iter().filter_map(amount)).find(|&(mib, _)| mib > 0) {
            Some((mib, name)) => (name, mib.to_string()),
            None => (format!("{prefix}PerNode"), "UNLIMITED".to_owned()),
        }
    }

    /// scontrol names the lack of `FAIR_TREE`, in its place.
    fn priority_flags(&self) -> String {
        const IN_ORDER: &str = "ACCRUE_ALWAYS SMALL_RELATIVE_TO_TIME CALCULATE_RUNNING \
            DEPTH_OBLIVIOUS NO_FAIR_TREE INCR_ONLY MAX_TRES MAX_TRES_GRES NO_NORMAL_ASSOC \
            NO_NORMAL_PART NO_NORMAL_QOS NO_NORMAL_TRES";
        let is_set = |flag: &&str| match *flag {
            "NO_FAIR_TREE" => !self.lists("PriorityFlags", "FAIR_TREE"),
            flag => self.lists("PriorityFlags", flag),
        };
        commas(IN_ORDER.split(' ').filter(is_set))
    }
}
