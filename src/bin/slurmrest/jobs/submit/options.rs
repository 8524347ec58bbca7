//! `sbatch`'s options, as arguments of clap.

use clap::{Arg, ArgAction, ArgMatches};
use slurmrest::model::SbatchOption;

/// The names and values of the options that were given, in their order.
pub struct SbatchOptions(pub Vec<(&'static str, String)>);

/// `--verbose` and `--cluster` are options of every subcommand, with the same meaning.
fn own_options() -> impl Iterator<Item = &'static SbatchOption> {
    SbatchOption::all()
        .iter()
        .filter(|option| option.name != "verbose")
}

/// It is taken only so that the library can say why it is refused.
const REFUSED: &str = "test-only";

fn argument(option: &SbatchOption) -> Arg {
    let help = match option.first_release {
        Some(release) => format!("{} [from Slurm {release}]", option.help),
        None => option.help.to_owned(),
    };
    let argument = Arg::new(option.name)
        .long(option.name)
        .aliases(option.alias.filter(|&alias| alias != "cluster"))
        .short(option.short)
        .help(help)
        .help_heading("Options of sbatch")
        .action(ArgAction::Append);
    match option.value_name {
        Some(name) if option.is_value_optional => argument
            .value_name(name)
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value(""),
        Some(name) => argument.value_name(name).allow_hyphen_values(true),
        None => argument.num_args(0).default_missing_value(""),
    }
}

impl clap::Args for SbatchOptions {
    fn augment_args(command: clap::Command) -> clap::Command {
        let refused = Arg::new(REFUSED).long(REFUSED).hide(true);
        let refused = refused.num_args(0).default_missing_value("");
        command
            .args(own_options().map(argument))
            .arg(refused.action(ArgAction::Append))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for SbatchOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Vec::new();
        for name in own_options().map(|option| option.name).chain([REFUSED]) {
            let places = matches.indices_of(name).into_iter().flatten();
            let values = matches.get_many::<String>(name).into_iter().flatten();
            given.extend(places.zip(values.map(|value| (name, value.clone()))));
        }
        given.sort_unstable();
        Ok(Self(given.into_iter().map(|(_, option)| option).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}
