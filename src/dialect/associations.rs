use reqwest::Method;

use super::{
    names::is_safe_in_url,
    wire::{Names, Number, Text, TresList, record},
};
use crate::{
    Result, compat,
    model::{ApiVersion, Association, AssociationFilter, AssociationLimits, Fairshare, Qos},
    server::Server,
    transport::{Call, Request},
};

/// `SLURMDB_FS_USE_PARENT`.
pub(crate) const PARENT_FAIRSHARE: u32 = 0x7fff_ffff;

pub(super) const ROUTE: &str = "slurmdb/associations";

/// Two filters of this length fit in a URL, even with their commas encoded.
pub(crate) const LONGEST_FILTER: usize = 900;

/// A switch of the query, with its first name and [its later one](compat::ASSOCIATION_SWITCHES_RENAMED).
#[derive(Clone, Copy)]
pub(crate) struct Switch(&'static str, &'static str);

impl Switch {
    pub const ONLY_DEFAULTS: Self = Self("only_defaults", "Filter to only defaults");
    pub const ONLY_OWN_LIMITS: Self = Self("without_parent_limits", "Exclude limits from parents");
    pub const WITH_DELETED: Self = Self("with_deleted", "Include deleted associations");
    pub const WITH_SUB_ACCOUNTS: Self = Self("with_sub_accts", "Include sub acct information");
    pub const WITH_USAGE: Self = Self("with_usage", "Include usage");

    pub fn name(self, version: ApiVersion) -> &'static str {
        let is_renamed = version.has(compat::ASSOCIATION_SWITCHES_RENAMED);
        if is_renamed { self.1 } else { self.0 }
    }
}

/// The live rows that match a filter, whose cluster must have been settled.
pub(crate) fn list(server: &Server, filter: &AssociationFilter) -> Result<Call<Vec<Association>>> {
    let (version, request) = server.route(Method::GET, ROUTE)?;
    Ok(filtered(version, request.large_listing(), filter))
}

/// What to ask the server to leave out.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Omit {
    /// What the rows inherit. Of a `QOS+=` or `QOS-=`, only the additions then show.
    pub inherited: bool,
    /// The rows of users. A server that misreads this sends no rows of accounts either.
    pub users: bool,
}

/// Like [`list`], with less in the reply.
pub(crate) fn list_without(
    server: &Server,
    omit: Omit,
    filter: &AssociationFilter,
) -> Result<Call<Vec<Association>>> {
    let (version, mut request) = route_with_switches(server)?;
    if omit.inherited {
        request = request.switch(Switch::ONLY_OWN_LIMITS.name(version));
    }
    if omit.users {
        request = without_users(request);
    }
    Ok(filtered(version, request, filter))
}

/// Like [`list`], where an account stands for all below it too. The reply may have other accounts.
pub(crate) fn list_below(
    server: &Server,
    filter: &AssociationFilter,
) -> Result<Call<Vec<Association>>> {
    let (version, request) = route_with_switches(server)?;
    let request =
        narrowed(version, request, filter).switch(Switch::WITH_SUB_ACCOUNTS.name(version));
    let mut of_any_account = filter.clone();
    of_any_account.accounts.clear();
    Ok(read(request, of_any_account))
}

pub(super) fn route_with_switches(server: &Server) -> Result<(ApiVersion, Request)> {
    let (version, request) = server.route_with(compat::ASSOCIATION_SWITCHES, Method::GET, ROUTE)?;
    Ok((version, request.large_listing()))
}

/// An account's row has the user "", which slurmrestd keeps only as an item of a list. Where the
/// last key wins, the space does as well, since MariaDB ignores it when comparing.
pub(super) fn without_users(request: Request) -> Request {
    request.narrowed_by("user", "").query("user", " ")
}

fn filtered(
    version: ApiVersion,
    request: Request,
    filter: &AssociationFilter,
) -> Call<Vec<Association>> {
    read(narrowed(version, request, filter), filter.clone())
}

pub(super) fn narrowed(
    version: ApiVersion,
    mut request: Request,
    filter: &AssociationFilter,
) -> Request {
    let cluster = Vec::from_iter(filter.cluster_name().map(str::to_owned));
    for (key, names) in [
        ("cluster", &cluster),
        ("account", &filter.accounts),
        ("user", &filter.users),
    ] {
        // Every release splits one value at commas, while only some take a repeated key for a list.
        let list = names.join(",");
        let fits = !names.is_empty() && list.len() <= LONGEST_FILTER;
        // The rows are filtered here too, so a filter that the server would misread is left out.
        if fits && names.iter().all(|name| is_safe_in_url(name)) {
            request = match key {
                "cluster" => request.query(key, list),
                _ => request.narrowed_by(key, list),
            };
        }
    }
    if filter.only_defaults && version.has(compat::ASSOCIATION_SWITCHES) {
        request = request.switch(Switch::ONLY_DEFAULTS.name(version));
    }
    request
}

fn read(request: Request, filter: AssociationFilter) -> Call<Vec<Association>> {
    Call::list(request, "associations", move |row: Row| {
        row.into_model().filter(|row| filter.matches(row))
    })
}

/// Replaces ids with names. An id with no QOS is a leftover that sacctmgr does not show either.
pub(crate) fn name_qos(rows: &mut [Association], known: &[Qos]) {
    let name = |id: &String| {
        let id: u32 = id.parse().ok()?;
        known
            .iter()
            .find(|qos| qos.id == id)
            .map(|qos| qos.name.clone())
    };
    for row in rows {
        row.qos = Names(row.qos.iter().filter_map(name).collect()).sorted();
    }
}

record! {
    pub(super) struct Row {
        id: Number = "id" | "id.id",
        cluster: Text = "cluster",
        account: Text = "account",
        user: Text = "user",
        partition: Text = "partition",
        parent: Text = "parent_account",
        lineage: Text = "lineage",
        flags: Names = "flags",
        is_default: Number = "is_default",
        qos: Names = "qos",
        default_qos: Text = "default.qos",
        shares: Number = "shares_raw",
        priority: Number = "priority",
        comment: Text = "comment",
        grp_jobs: Number = "max.jobs.per.count",
        grp_jobs_accrue: Number = "max.jobs.per.accruing",
        grp_submit_jobs: Number = "max.jobs.per.submitted",
        grp_tres: TresList = "max.tres.total",
        grp_tres_mins: TresList = "max.tres.group.minutes",
        grp_tres_run_mins: TresList = "max.tres.group.active",
        grp_wall: Number = "max.per.account.wall_clock",
        max_jobs: Number = "max.jobs.active",
        max_jobs_accrue: Number = "max.jobs.accruing",
        max_submit_jobs: Number = "max.jobs.total",
        max_tres: TresList = "max.tres.per.job",
        max_tres_per_node: TresList = "max.tres.per.node",
        max_tres_mins: TresList = "max.tres.minutes.per.job",
        max_tres_run_mins: TresList = "max.tres.minutes.total",
        max_wall: Number = "max.jobs.per.wall_clock",
        min_priority_threshold: Number = "min.priority_threshold",
    }
}

impl Row {
    /// `None` for a deleted row, which v0.0.37 always lists.
    pub(super) fn into_model(self) -> Option<Association> {
        if self.flags.has("DELETED") {
            return None;
        }
        Some(Association {
            ancestors: ancestors(&self.lineage.0, &self.account.0, &self.user.0),
            id: self.id.positive(),
            cluster: self.cluster.0,
            account: self.account.0,
            is_default: self.is_default.is_true() && !self.user.0.is_empty(),
            user: self.user.non_empty(),
            partition: self.partition.non_empty(),
            parent: self.parent.non_empty(),
            qos: self.qos.sorted(),
            default_qos: self.default_qos.non_empty(),
            fairshare: match self.shares.u32() {
                Some(PARENT_FAIRSHARE) => Fairshare::Parent,
                shares => shares.map(Fairshare::Shares).unwrap_or_default(),
            },
            priority: self.priority.u32(),
            comment: self.comment.non_empty(),
            limits: AssociationLimits {
                grp_jobs: self.grp_jobs.limit(),
                grp_jobs_accrue: self.grp_jobs_accrue.limit(),
                grp_submit_jobs: self.grp_submit_jobs.limit(),
                grp_tres: self.grp_tres.0,
                grp_tres_mins: self.grp_tres_mins.0,
                grp_tres_run_mins: self.grp_tres_run_mins.0,
                grp_wall: self.grp_wall.minutes().unwrap_or_default(),
                max_jobs: self.max_jobs.limit(),
                max_jobs_accrue: self.max_jobs_accrue.limit(),
                max_submit_jobs: self.max_submit_jobs.limit(),
                max_tres: self.max_tres.0,
                max_tres_per_node: self.max_tres_per_node.0,
                max_tres_mins: self.max_tres_mins.0,
                max_tres_run_mins: self.max_tres_run_mins.0,
                max_wall: self.max_wall.minutes().unwrap_or_default(),
                min_priority_threshold: self.min_priority_threshold.u32(),
            },
        })
    }
}

/// Reads a lineage such as `/science/physics/0-alice/gpu/`, in which `root` is implied.
pub(super) fn ancestors(lineage: &str, account: &str, user: &str) -> Option<Vec<String>> {
    let path = lineage.strip_prefix('/')?;
    let user_segment = format!("0-{user}");
    let below_root = path
        .split('/')
        .take_while(|&name| !name.is_empty() && name != user_segment);
    let above = std::iter::once("root")
        .chain(below_root)
        .take_while(|&name| name != account);
    Some(above.map(str::to_owned).collect())
}
