//! What sinfo's options and variables ask for.

use anyhow::{Context as _, Result, bail};
use slurmrest::model::{Hostlist, Node, NodeFlag, Release};

use super::fields::{FIELDS, Value};
use crate::{
    defaults::variable,
    nodes::States,
    stand_ins::{
        CommandLine, Opt,
        format::{self, Scale, Template},
    },
};

#[rustfmt::skip]
pub const OPTIONS: &[Opt] = &[
    Opt::new("-a, --all", "Also show hidden partitions, and those closed to the user"),
    Opt::new("-M, --clusters, --cluster=NAMES", "The clusters to ask, or all"),
    Opt::new("-d, --dead", "Only nodes that do not respond"),
    Opt::new("-e, --exact", "Group only nodes that are the same in every column"),
    Opt::new("-o, --format=FORMAT", "The columns by letter, such as '%P %.6D %T'"),
    Opt::new("-O, --Format=FORMAT", "The columns by name, such as Partition,Nodes:.6"),
    Opt::new("-F, --future", "Also show future nodes"),
    Opt::new("--hide", "Undo --all"),
    Opt::new("-i, --iterate=SECONDS", "Print again at this interval"),
    Opt::new("-R, --list-reasons", "Say why nodes are out of service"),
    Opt::new("--local", "Show only this cluster of a federation, as always here"),
    Opt::new("-l, --long", "Show more columns"),
    Opt::new("--noconvert", "Do not write 2048 as 2K"),
    Opt::new("-N, --Node", "A line for each node in each partition"),
    Opt::new("-n, --nodes=NODES", "Only these nodes"),
    Opt::new("-h, --noheader", "Print no header"),
    Opt::new("-p, --partition=NAMES", "Only these partitions"),
    Opt::new("-T, --reservation", "List the reservations instead"),
    Opt::new("-r, --responding", "Only nodes that respond"),
    Opt::new("-S, --sort=LETTERS", "The order, such as +P,-m"),
    Opt::new("-t, --states=STATES", "Only nodes in these states"),
    Opt::new("-s, --summarize", "A line for each partition"),
    Opt::lacking("--federation", "name the clusters with -M"),
    Opt::lacking("--helpformat", "see sinfo's manual page"),
    Opt::lacking("--helpFormat", "see sinfo's manual page"),
    Opt::lacking("--helpstate", "see sinfo's manual page"),
    Opt::lacking("--json[=PARSER]", "use slurmrest nodes --json"),
    Opt::lacking("--yaml[=PARSER]", "use slurmrest nodes --json"),
    Opt::lacking("-v, --verbose", "leave it out"),
];

pub struct Request {
    pub partitions: Option<Vec<String>>,
    pub nodes: Option<Hostlist>,
    pub format: Format,
    pub sort: String,
    pub scale: Scale,
    pub has_header: bool,
    pub is_by_node: bool,
    pub is_exact: bool,
    is_long: bool,
    pub lists_reasons: bool,
    pub lists_reservations: bool,
    pub shows_all: bool,
    pub shows_future: bool,
    states: Option<States>,
    wants_dead: bool,
    wants_responding: bool,
    is_format_given: bool,
}

pub enum Format {
    Letters(String),
    Names(String),
    Partitions,
    Summary,
    Nodes,
    Reasons,
}

impl Request {
    pub fn read(line: &CommandLine) -> Result<Self> {
        let (is_by_node, lists_reasons) = (line.has("Node"), line.has("list-reasons"));
        if line.has("all") && line.has("partition") {
            bail!("give either -a or -p");
        }
        if variable("SINFO_ALL").is_some() && variable("SINFO_PARTITION").is_some() {
            bail!("set either SINFO_ALL or SINFO_PARTITION");
        }
        let mut partitions = variable("SINFO_PARTITION");
        let mut shows_all = partitions.is_some() || variable("SINFO_ALL").is_some();
        let mut given = None;
        for (name, value) in line.options.iter().cloned() {
            match name {
                "all" | "partition" => (shows_all, partitions) = (true, value),
                "hide" => shows_all = false,
                "format" => given = value.map(Format::Letters),
                "Format" => given = value.map(Format::Names),
                _ => {}
            }
        }
        let is_format_given = given.is_some();
        if is_format_given && line.has("long") {
            bail!("give either -l or a format");
        }
        let format = given.unwrap_or_else(|| match variable("SINFO_FORMAT") {
            _ if line.has("summarize") => Format::Summary,
            _ if is_by_node => Format::Nodes,
            _ if lists_reasons => Format::Reasons,
            Some(format) => Format::Letters(format),
            None => Format::Partitions,
        });
        let states = (line.value("states")).or(lists_reasons.then_some("down,fail,drain"));
        let sort = line.value_or("sort", variable("SINFO_SORT"));
        Ok(Self {
            partitions: partitions.map(|names| names.split(',').map(str::to_owned).collect()),
            nodes: line.value("nodes").map(str::parse).transpose()?,
            format,
            sort: sort.unwrap_or_else(|| if is_by_node { "N" } else { "#P,-t" }.to_owned()),
            scale: line.scale(),
            has_header: !line.has("noheader"),
            is_by_node,
            is_exact: line.has("exact"),
            is_long: line.has("long"),
            lists_reasons,
            lists_reservations: line.has("reservation"),
            shows_all,
            shows_future: line.has("future") || variable("SINFO_FUTURE").is_some(),
            states: states.map(str::parse).transpose().context("--states")?,
            wants_dead: line.has("dead"),
            wants_responding: line.has("responding"),
            is_format_given,
        })
    }

    pub fn wants(&self, node: &Node) -> bool {
        let is_dead = node.state_flags.contains(&NodeFlag::NotResponding);
        let is_left_out = is_dead && self.wants_responding || !is_dead && self.wants_dead;
        !is_left_out && (self.states.as_ref()).is_none_or(|states| states.matches(node))
    }

    pub fn template(&self, release: Release, is_one_of_several: bool) -> Template<Value> {
        // Without a header, nothing else would tell the clusters apart.
        let names_cluster = is_one_of_several && !self.has_header && !self.is_format_given;
        let has_reservations = release >= Release::new(23, 2);
        let reservation = if has_reservations { "%.11i " } else { "" };
        let letters = match (&self.format, self.is_long) {
            (Format::Names(names), _) if !names.eq_ignore_ascii_case("all") => {
                return Template::from_names(names, FIELDS, release);
            }
            (Format::Letters(letters), _) if !letters.eq_ignore_ascii_case("%all") => letters,
            (Format::Names(_) | Format::Letters(_), _) => &every_letter(release),
            (Format::Summary, _) => "%9P %.5a %.10l %.16F %N",
            (Format::Nodes, false) => "%N %.6D %.9P %6t",
            (Format::Nodes, true) => "%N %.6D %.9P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E",
            (Format::Reasons, false) => "%20E %9u %19H %N",
            (Format::Reasons, true) => "%20E %12U %19H %6t %N",
            (Format::Partitions, false) => "%9P %.5a %.10l %.6D %.6t %N",
            (Format::Partitions, true) => {
                &format!("%9P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T {reservation}%N")
            }
        };
        let cluster = if names_cluster { "%8V" } else { "" };
        Template::from_letters(&format!("{cluster}{letters}"), FIELDS, release)
    }
}

/// What `%all` stands for.
fn every_letter(release: Release) -> String {
    let letters = format::letters(FIELDS, release).into_iter();
    let item = |letter: char| format!("%{letter}{}", if letter.is_uppercase() { " " } else { "" });
    format::joined(letters.map(item), "|")
}
