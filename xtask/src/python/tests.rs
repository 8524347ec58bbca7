use std::path::Path;

use anyhow::Result;

use super::{emit_python, emit_rust, load, modules::Modules};

const SOURCE: &str = r#"
    pub use client::Client;
    mod client {
        pub struct Client;
    }
    pub mod model {
        pub use {job::*, private::*};
        mod private {
            struct Step;
            impl Step { pub fn undo(&self) {} }
        }
        mod job {
            pub struct Job { pub name: String, hidden: u32 }
            pub struct Step;
            pub struct JobFilter;
            impl JobFilter {
                pub fn user(self, name: impl Into<String>) -> Self {}
                pub fn name<N: Into<String>>(self, name: N) -> Self {}
            }
        }
    }
    pub mod provision {
        pub struct Step;
    }
    mod calls {
        use std::{collections::HashMap, time::Duration as Wait};
        use crate::{model::{self, JobFilter}, provision::Step};
        type Many<Item> = Vec<Item>;
        impl super::Client {
            /// As [`Client::jobs`] on `cn[1-2]`.
            ///
            /// ```
            /// # run();
            /// ```
            ///
            /// # Errors
            ///
            /// [`NotFound`](crate::ErrorKind::NotFound).
            pub async fn steps(&self, wait: Wait) -> (Step, Many<model::Step>) {}
            pub fn jobs(&self, filter: &JobFilter) -> Vec<model::Job> {}
            pub fn counts(&self) -> HashMap<u32, u32> {}
        }
    }
"#;

const LIST: &str = "[client]\nconnected Client: steps\n    jobs\n\n\
    [model]\nrecord Job Step\nkeywords JobFilter: user+= name=\n[provision]\nobject Step: to_string\n";

/// All that is written, in both languages.
fn generate(source: &str, list: &str, handwritten: &str) -> Result<String> {
    let mut modules = Modules::default();
    modules.add("slurmrest", syn::parse_file(source)?.items, Path::new(""))?;
    let api = load::api(&modules, list)?;
    let of_client = |name: &str| if name == "client" { handwritten } else { "" }.to_owned();
    let files = emit_python::files(&api, of_client)?.into_iter();
    Ok(files.map(|file| file.1).collect::<String>() + &emit_rust::file(&api))
}

#[test]
fn a_listed_method_is_translated_with_the_types_that_its_module_means() -> Result<()> {
    let output = generate(SOURCE, LIST, "")?;
    for expected in [
        "async def steps(self, wait: datetime.timedelta | float) -> \
         tuple[slurmrest.provision.Step, list[slurmrest.model.Step]]:",
        "As `Client.jobs` on `cn[1-2]`.\n\n        Errors:\n\n        `NotFoundError`.\n",
        "def jobs(self, **keywords: Unpack[slurmrest.model.JobFilter])",
        "    user: str | abc.Iterable[str]\n\n    name: str\n",
        "class Step(_core.Record):",
        "class Step(_core.Object):",
        "def __str__(self) -> str:",
        "_fields = (\"name\",)",
        "import slurmrest.model\nimport slurmrest.provision\n",
        "let wait = call.next::<Duration>()?; call.task(async move { Ok(this.steps(wait).await) })",
    ] {
        assert!(output.contains(expected), "no {expected:?} in {output}");
    }
    Ok(())
}

#[test]
fn what_is_not_listed_changes_nothing() -> Result<()> {
    let grown = SOURCE
        .replace("hidden: u32", "pub extra: Option<crate::Extra>")
        .replace("mod calls", "pub struct Extra(pub fn()); mod moved")
        .replace(
            "pub fn user",
            "pub fn odd(self, odd: &dyn Odd) -> Self {} pub fn user",
        )
        + "impl serde::Serialize for provision::Step {}
           pub mod blocking { pub struct Client; impl Client { pub fn jobs(&self) {} } }";
    assert_eq!(generate(&grown, LIST, "")?, generate(SOURCE, LIST, "")?);
    Ok(())
}

#[test]
fn what_cannot_be_resolved_is_named() {
    for (listed, wrong, expected) in [
        (
            "Job Step",
            "Job Step Node",
            "no public struct or enum model::Node",
        ),
        ("Job Step", "Job Step Job", "model::Job is listed twice"),
        (
            "Job Step",
            "Job\nrecord Step: undo",
            "no public method model::Step::undo",
        ),
        (
            "Job Step",
            "Job",
            "in steps: Python has no form of slurmrest::model::job::Step",
        ),
        (
            "jobs",
            "counts",
            "in counts: Python has no form of std::collections::HashMap",
        ),
        ("object", "objekt", "\"objekt\" is not one of the roles"),
        ("object", "words", "provision::Step is no enum"),
    ] {
        let error = generate(SOURCE, &LIST.replace(listed, wrong), "").unwrap_err();
        assert!(format!("{error:#}").contains(expected), "{error:#}");
    }
}

#[test]
fn handwritten_parts_join_their_class_or_module() -> Result<()> {
    let class = "    \"\"\"For Python.\"\"\"\n\n    def ask(self):\n        return LIMIT\n";
    let output = generate(
        SOURCE,
        LIST,
        &format!("LIMIT = 3\n\n\nclass Client:\n{class}"),
    )?;
    let expected =
        format!("LIMIT = 3\n\n\nclass Client(_tasks.Connected):\n{class}\n    def steps(");
    assert!(
        output.contains(&format!("    \"LIMIT\",\n]\n\n\n{expected}")),
        "{output}"
    );
    Ok(())
}
