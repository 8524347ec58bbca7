//! `sinfo`.

mod fields;
mod request;
mod rows;
mod sort;
mod states;

use std::process::ExitCode;

use anyhow::Result;
use slurmrest::model::{Hostlist, Node, Partition};

pub use self::request::OPTIONS;
use self::{
    fields::{FIELDS, Splits, Value},
    request::{Format, Request},
    rows::{Row, Surroundings},
};
use super::{
    Cluster, CommandLine,
    format::{Template, TimeFormat, commas},
    listing::{self, Place},
    report, site,
};
use crate::output;

/// The least width of the default formats' columns of names.
const NARROWEST_NAME: usize = 9;

pub async fn run(line: CommandLine) -> Result<ExitCode> {
    let request = Request::read(&line)?;
    let print = async |cluster: &Cluster, place| print(&request, cluster, place).await;
    listing::run(&line, print).await
}

async fn print(request: &Request, cluster: &Cluster, place: Place) -> Result<()> {
    let release = cluster.release().await?;
    let name = match place.is_named {
        true => Some(cluster.name().await?),
        false => None,
    };
    if let Some(name) = name.as_ref().filter(|_| request.has_header) {
        listing::print_title(name, place.position)?;
    }
    if request.lists_reservations {
        return print_reservations(request, cluster).await;
    }
    let mut template = request.template(release, place.is_one_of_several);
    for name in &template.unknown {
        report::error(format_args!("Invalid node format specification: {name}"));
    }
    let (partitions, nodes) = fetch(request, cluster, &template).await?;
    let configuration = match template.fields().any(|field| field.is_named("PreemptMode")) {
        true => site::configuration(&cluster.client).await?,
        false => None,
    };
    let surroundings = Surroundings {
        release,
        cluster: name,
        configuration,
        scale: request.scale,
        time_format: TimeFormat::from_env(),
    };
    let mut rows = rows::group(request, &template, &surroundings, &partitions, &nodes);
    sort::sort(&mut rows, &request.sort);
    fit_names(request, &mut template, &rows);
    output::write(|out| {
        if request.has_header {
            template.write_header(out)?;
        }
        (rows.iter()).try_for_each(|row| template.write_row(out, |field| (field.value.of)(row)))
    })
}

/// Asks only for the nodes that can appear, and for none if the table tells nothing of them.
async fn fetch(
    request: &Request,
    cluster: &Cluster,
    template: &Template<Value>,
) -> Result<(Vec<Partition>, Vec<Node>)> {
    let slurm = &cluster.client;
    let mut partitions = site::partitions(slurm, request.shows_all).await?;
    if let Some(names) = &request.partitions {
        partitions.retain(|partition| names.contains(&partition.name));
    }
    let splits = || template.fields().map(|field| field.value.splits);
    let is_only_about_partitions = splits().any(|splits| splits == Splits::EachPartition)
        && splits().all(Splits::is_about_partitions)
        && (request.sort.trim_start_matches(['#', '+', '-'])).starts_with(['P', 'R'])
        && !request.is_by_node
        && !request.lists_reasons;
    if is_only_about_partitions {
        return Ok((partitions, Vec::new()));
    }
    let members = partitions.iter().map(|partition| &*partition.nodes);
    let names = match (&request.nodes, &request.partitions) {
        (Some(names), _) => Some(names.clone()),
        (None, Some(_)) => commas(members).parse::<Hostlist>().ok(),
        (None, None) => None,
    };
    let mut nodes = site::nodes(slurm, names.as_ref(), request.shows_future).await?;
    nodes.retain(|node| request.wants(node));
    Ok((partitions, nodes))
}

/// Widens the columns of a default format to their longest names.
fn fit_names(request: &Request, template: &mut Template<Value>, rows: &[Row]) {
    let names: &[&str] = match request.format {
        Format::Partitions | Format::Summary => &["Partition"],
        Format::Nodes => &["Partition", "NodeList"],
        _ => &[],
    };
    for field in FIELDS.iter().filter(|field| names.contains(&field.name)) {
        let widths = (rows.iter()).map(|row| (field.value.of)(row).into_text().len());
        template.set_width(field.name, widths.fold(NARROWEST_NAME, usize::max));
    }
}

async fn print_reservations(request: &Request, cluster: &Cluster) -> Result<()> {
    let reservations = cluster.client.reservations().await?;
    if reservations.is_empty() {
        return output::line("No reservations in the system");
    }
    let names = reservations.iter().filter(|_| request.has_header);
    let widths = names.map(|reservation| reservation.name.len());
    let width = widths.fold(NARROWEST_NAME, usize::max);
    let print = |[name, state, start, end, duration]: [&str; 5], nodes: &str| {
        let line = format!("{name:width$}  {state:>8}  {start:>19}  {end:>19}  {duration:>11}");
        output::line(report::shown(&format!("{line}  {nodes}")))
    };
    let time_format = TimeFormat::from_env();
    if request.has_header {
        let headings = ["RESV_NAME", "STATE", "START_TIME", "END_TIME", "DURATION"];
        print(headings, "NODELIST")?;
    }
    for reservation in &reservations {
        let (start, end) = (reservation.start_time, reservation.end_time);
        let duration = end.since(start).to_string();
        let [start, end] = [start, end].map(|time| time_format.show(time));
        let state = site::reservation_state(reservation);
        let nodes = reservation.nodes.as_deref().unwrap_or("(null)");
        print([&reservation.name, state, &start, &end, &duration], nodes)?;
    }
    Ok(())
}
