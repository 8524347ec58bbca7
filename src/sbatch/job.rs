//! From a spec to the submission that a release's `sbatch` would make of it.

use super::{
    environment::{self, Variables},
    fields, files, hosts, infer, paths, precedence, script,
    table::{Options, Source},
    tokens,
    values::Text,
};
use crate::{
    Error, Result,
    auth::Secrets,
    compat,
    dialect::jobs::submit::{Requirement, Submission},
    model::{JobSpec, Release, ScriptSource},
};

/// A spec whose script, options and files have been read. Nothing here depends on the server.
#[derive(Clone)]
pub(super) struct ParsedJob {
    pub spec: JobSpec,
    pub components: Vec<Options>,
    environment: Variables,
    /// Whether the job was given a name, rather than getting the default.
    pub is_named: bool,
}

impl ParsedJob {
    pub fn new(mut spec: JobSpec, secrets: &Secrets) -> Result<Self> {
        spec.script = script::normalized(&spec.script)?;
        tokens::refuse_in_spec(&spec, secrets)?;
        environment::check(&spec.variables)?;
        if spec.arguments.iter().any(|word| word.contains('\0')) {
            let problem = "a script's argument holds a NUL character";
            return Err(Error::invalid_input(problem));
        }
        if let Some(inherited) = &mut spec.inherited {
            tokens::remove_from(&mut inherited.variables, secrets);
        }

        let mut components = precedence::options_of(&spec, &spec.script)?;
        let is_named = components[0].name.is_some();
        for options in &mut components {
            let here = spec
                .inherited
                .as_ref()
                .map(|process| process.directory.as_str());
            paths::complete(options, here)?;
            hosts::read_files(&spec, options)?;
            let name = Text(default_name(&spec, options).to_owned());
            options.name.get_or_insert(name);
        }
        let first = &components[0];
        if first.external.is_some() && spec.script.trim_end().contains('\n') {
            return Err(Error::invalid_input(
                "--external runs no script; give none, or use JobSpec::command(\"\")",
            ));
        }
        if let Some(Text(path)) = &first.burst_buffer_file {
            let directives = files::option_file(&spec, "bbf", path)?;
            let (shebang, rest) = (spec.script.split_once('\n')).unwrap_or((&spec.script, ""));
            spec.script = format!("{shebang}\n{}\n{rest}", directives.trim_end_matches('\n'));
            tokens::refuse_in_script(&spec.script, secrets)?;
        }
        if let Some(Text(name)) = &first.export_file {
            let mut variables = files::exported_file(&spec, name)?;
            tokens::remove_from(&mut variables, secrets);
            if let Some(inherited) = &mut spec.inherited {
                inherited.variables = variables;
            }
        }
        let environment = environment::exported(&spec, first)?;
        environment::check(&environment)?;
        Ok(Self {
            spec,
            components,
            environment,
            is_named,
        })
    }

    /// The list that `--clusters` gives.
    pub fn clusters(&self) -> Option<&str> {
        Some(&self.components.last()?.clusters.as_ref()?.0)
    }

    /// Each component's options, with what this release's sbatch infers from them.
    pub fn completed(&self, release: Release, warnings: &mut Vec<String>) -> Result<Vec<Options>> {
        let (mut all_options, mut hint) = (self.components.clone(), None);
        for (index, options) in all_options.iter_mut().enumerate() {
            // sbatch puts a hint into SLURM_HINT, and reads that for the following components.
            if hint.is_some() && options.source("hint") != Some(Source::Spec) {
                options.hint.clone_from(&hint);
                options.sources.insert("hint", Source::Variable);
            }
            self.in_component(index, infer::complete(options, release, warnings))?;
            hint = options.hint.clone().or(hint);
        }
        Ok(all_options)
    }

    pub fn submission(&self, release: Release) -> Result<Submission> {
        let spec = &self.spec;
        let (mut components, mut warnings) = (Vec::new(), Vec::new());
        let all_options = self.completed(release, &mut warnings)?;
        for (index, options) in all_options.iter().enumerate() {
            let mut component = self.in_component(index, fields::component(options, release))?;
            if let Some(given) = spec.components.get(index).or(spec.components.last()) {
                component.custom = given.fields.clone();
            }
            components.push(component);
        }
        let lacks_distribution = |options: &Options| options.distribution.is_none();
        if !lacks_distribution(&all_options[0]) && all_options.iter().any(lacks_distribution) {
            return Err(Error::unsupported(
                "slurmrestd would make the first component's --distribution the default of the \
                 others too; give each component its own, or give it to srun instead",
            ));
        }
        let mut environment = self.environment.clone();
        environment::add_options(&mut environment, spec, &all_options, release);
        environment.extend(spec.variables.clone());

        let mut requirements: Vec<_> = all_options.iter().flat_map(fields::requirements).collect();
        let mut script_with_arguments = None;
        if !spec.arguments.is_empty() {
            script_with_arguments = script::with_arguments(&spec.script, &spec.arguments);
            requirements.extend(script_with_arguments.is_none().then(|| Requirement {
                what: "passing arguments to a script that is not a shell's".into(),
                versions: &[compat::JOB_FIELDS],
            }));
        }
        let is_external = all_options[0].external.is_some();
        Ok(Submission {
            script: (!is_external).then(|| spec.script.clone()),
            argv: self.argv(),
            script_with_arguments,
            environment,
            components,
            requirements,
            warnings,
        })
    }

    fn in_component<T>(&self, index: usize, outcome: Result<T>) -> Result<T> {
        outcome.map_err(|error| match self.components.len() {
            1 => error,
            _ => error.context(format_args!("component {index}")),
        })
    }

    /// The script's path and its arguments, or nothing if it has neither.
    fn argv(&self) -> Vec<String> {
        // sbatch completes only a path that it had to search for, and with --chdir it searches there.
        let has_chdir =
            (self.components.iter()).any(|part| part.source("chdir") == Some(Source::Spec));
        let path = match &self.spec.source {
            ScriptSource::File { as_given, .. }
                if has_chdir || as_given.starts_with(['.', '/']) =>
            {
                as_given
            }
            ScriptSource::File { absolute, .. } => absolute,
            _ if self.spec.arguments.is_empty() => return Vec::new(),
            _ => default_name(&self.spec, &self.components[0]),
        };
        [&[path.to_owned()], &self.spec.arguments[..]].concat()
    }
}

fn default_name<'a>(spec: &'a JobSpec, options: &Options) -> &'a str {
    match &spec.source {
        _ if options.external.is_some() => "external",
        ScriptSource::Text => "sbatch",
        ScriptSource::Command => "wrap",
        ScriptSource::File { as_given: path, .. } => {
            path.rsplit(std::path::is_separator).next().unwrap_or(path)
        }
    }
}
