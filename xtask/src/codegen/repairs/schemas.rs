//! Repairs of the schemas that Slurm derives from its parsers, as it has since v0.0.39.

use anyhow::Result;

use super::{LATEST, Repair};
use crate::codegen::api::Shape::{Integer, Text};
use crate::codegen::api::{Api, Shape};

pub const REPAIRS: &[Repair] = &[
    Repair {
        name: "wide_integers",
        reason: "Unsigned values and their sentinels are declared as int32, which they overflow.",
        versions: 39..=LATEST,
        apply: |api| {
            api.walk(&mut |shape| {
                if *shape == Shape::Int32 {
                    *shape = Integer;
                }
            });
            Ok(())
        },
    },
    Repair {
        name: "requests_have_no_envelope",
        reason: "Bodies borrow the schemas of replies, but nothing reads their meta or errors.",
        versions: 40..=LATEST,
        apply: |api| {
            for body in api.operations.iter_mut().flat_map(|op| &mut op.body) {
                *body = Shape::Record(body.name().map(str::to_owned), body.content());
            }
            Ok(())
        },
    },
    Repair {
        name: "job_states_reply",
        reason: "`jobs/state` is declared to return whole jobs, but returns an id and a state.",
        versions: 40..=LATEST,
        apply: |api| {
            let state = Shape::list(api.find("JobState")?);
            let entry = Shape::record("JobStateEntry", [("job_id", Text), ("state", state)]);
            api.set("JobsStateResponse.jobs", Shape::list(entry))?;
            api.remove("JobsStateResponse.last_backfill")?;
            api.remove("JobsStateResponse.last_update")
        },
    },
    Repair {
        name: "step_extremes",
        reason: "A step's least and greatest usage also name the node and task that had it.",
        versions: 37..=LATEST,
        apply: step_extremes,
    },
    Repair {
        name: "allocated_cores",
        reason: "A job's nodes are undescribed or misdescribed: sockets and cores are maps.",
        versions: 38..=40,
        apply: allocated_cores,
    },
    Repair {
        name: "rollup_times",
        reason: "`last_run` is declared with a space, and `last_cycle` not at all.",
        versions: 39..=40,
        apply: |api| {
            api.rename("RollupStats.last run", "last_run")?;
            api.set("RollupStats.last_cycle", Integer)
        },
    },
];

fn step_extremes(api: &mut Api) -> Result<()> {
    let mut fields = api.find("Tres")?.content();
    fields.extend([("node".to_owned(), Text), ("task".to_owned(), Integer)]);
    let extremes = Shape::list(Shape::Record(Some("TresExtreme".to_owned()), fields));
    let keys = "consumed.max consumed.min requested.max requested.min";
    api.set_each("Step.tres", keys, extremes)
}

fn allocated_cores(api: &mut Api) -> Result<()> {
    let socket = Shape::record("SocketAllocation", [("cores", Shape::map(Text))]);
    let node = Shape::record(
        "NodeAllocation",
        [
            ("cpus_used", Integer),
            ("memory_allocated", Integer),
            ("memory_used", Integer),
            ("nodename", Text),
            ("sockets", Shape::map(socket)),
        ],
    );
    api.set("JobResources.allocated_nodes", Shape::list(node))
}
