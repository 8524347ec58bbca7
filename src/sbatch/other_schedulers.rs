//! The `#PBS` and `#BSUB` lines that `sbatch` translates. They win over `#SBATCH` lines.

use super::{
    script::{place, words},
    table::{Entry, Options, Source},
};
use crate::{Error, Result};

/// `sbatch` looks for such lines beyond the first command, until it has passed this many lines that
/// are not comments.
const MAX_OTHER_LINES: usize = 100;

struct Scheduler {
    prefix: &'static str,
    /// The options without a value.
    switches: &'static str,
    translate: fn(&mut Options, char, &str) -> Result<()>,
}

const SCHEDULERS: [Scheduler; 2] = [
    Scheduler {
        prefix: "#BSUB",
        switches: "x",
        translate: lsf_option,
    },
    Scheduler {
        prefix: "#PBS",
        switches: "hIVz",
        translate: pbs_option,
    },
];

/// Applies the lines of the first scheduler that has any.
pub(super) fn apply(script: &str, options: &mut Options) -> Result<()> {
    for scheduler in &SCHEDULERS {
        let mut other_lines = 0;
        let is_within_reach = |(_, line): &(usize, &str)| {
            other_lines += usize::from(!line.starts_with('#'));
            other_lines <= MAX_OTHER_LINES
        };
        let lines: Vec<_> = ((1..).zip(script.lines()).take_while(is_within_reach))
            .filter_map(|(number, line)| Some((number, line.strip_prefix(scheduler.prefix)?)))
            .collect();
        for &(number, line) in &lines {
            scheduler.apply(line, options).map_err(|error| {
                let prefix = scheduler.prefix;
                let context = format!("{} (--ignore-pbs skips {prefix} lines)", place(number));
                error.context(context)
            })?;
        }
        if !lines.is_empty() {
            break;
        }
    }
    Ok(())
}

impl Scheduler {
    fn apply(&self, line: &str, options: &mut Options) -> Result<()> {
        let mut words = words(line)?.into_iter();
        while let Some(word) = words.next() {
            let word = if word == "-cwd" { "-c" } else { &word };
            let not_an_option =
                || Error::invalid_input("a word is neither an option nor its value");
            let mut letters = word.strip_prefix('-').ok_or_else(not_an_option)?.chars();
            while let Some(letter) = letters.next() {
                let value = if self.switches.contains(letter) {
                    Some(String::new())
                } else if letters.as_str().is_empty() {
                    words.next()
                } else {
                    Some(letters.by_ref().collect())
                };
                let no_value = || Error::invalid_input(format!("-{letter} needs a value"));
                (self.translate)(options, letter, &value.ok_or_else(no_value)?)?;
            }
        }
        Ok(())
    }
}

fn lsf_option(options: &mut Options, letter: char, value: &str) -> Result<()> {
    let is_bare_number = value.ends_with(|last: char| last.is_ascii_digit());
    match letter {
        'c' => set(options, "chdir", value),
        'e' => set(options, "error", value),
        'J' => set(options, "job-name", value),
        'o' => set(options, "output", value),
        'm' => set(options, "nodelist", &value.replace(' ', ",")),
        'M' if is_bare_number => set(options, "mem-per-cpu", &format!("{value}K")),
        'M' => set(options, "mem-per-cpu", value),
        // Of `least,most`, the most counts.
        'n' => set(options, "ntasks", value.rsplit(',').next().unwrap_or(value)),
        'q' => set(options, "partition", value),
        'W' => set(options, "time", value),
        'x' => set(options, "exclusive", ""),
        _ => Err(untranslated(letter)),
    }
}

fn pbs_option(options: &mut Options, letter: char, value: &str) -> Result<()> {
    match letter {
        'a' => set(options, "begin", value),
        'A' => set(options, "account", value),
        'd' | 'w' => set(options, "chdir", value),
        'e' => set(options, "error", value),
        'h' => set(options, "hold", ""),
        'J' | 't' => set(options, "array", value),
        'l' => pbs_resources(options, value),
        'm' => set(options, "mail-type", &pbs_mail_types(value)),
        'M' => set(options, "mail-user", value),
        'N' => set(options, "job-name", value),
        'o' => set(options, "output", value),
        'p' => set(options, "nice", value),
        'q' => set(options, "partition", value),
        'v' => pbs_variables(options, value),
        'W' => pbs_attribute(options, value),
        'c' | 'C' | 'I' | 'j' | 'k' | 'r' | 'S' | 'u' | 'V' | 'z' => Ok(()),
        _ => Err(untranslated(letter)),
    }
}

fn pbs_variables(options: &mut Options, variables: &str) -> Result<()> {
    match &mut options.export {
        // In place, because a script may have a line for each of very many.
        Some(list) => list.0.extend([",", variables]),
        None => set(options, "export", variables)?,
    }
    Ok(())
}

fn pbs_mail_types(letters: &str) -> String {
    let letters = letters.to_ascii_lowercase();
    let events = [('b', "BEGIN"), ('e', "END"), ('a', "FAIL"), ('n', "NONE")];
    let chosen = events
        .iter()
        .filter(|(letter, _)| letters.contains(*letter));
    chosen.map(|event| event.1).collect::<Vec<_>>().join(",")
}

fn pbs_attribute(options: &mut Options, attribute: &str) -> Result<()> {
    let (name, value) = attribute.split_once('=').unwrap_or((attribute, ""));
    if name.eq_ignore_ascii_case("depend") {
        return set(options, "dependency", value);
    }
    if name.eq_ignore_ascii_case("umask") {
        // As in C, only a number that starts with 0 is octal.
        let mask = u32::from_str_radix(value, if value.starts_with('0') { 8 } else { 10 });
        let mask = mask.ok().filter(|&mask| mask <= 0o777);
        options.umask = Some(mask.ok_or_else(|| Error::invalid_input("write a umask like 0027"))?);
    }
    Ok(())
}

/// Reads a list such as `walltime=1:00:00,select=2:ncpus=8:mpiprocs=4`.
fn pbs_resources(options: &mut Options, list: &str) -> Result<()> {
    let mut names = Vec::new();
    let mut gpus = None;
    for item in list.split(',') {
        let mut rest = item;
        while let Some((name, after)) = rest.split_once('=') {
            let name = name.rsplit(':').next().unwrap_or(name).to_ascii_lowercase();
            let (value, next) = after.split_once(':').unwrap_or((after, ""));
            rest = next;
            match name.as_str() {
                // The values of these run to the next comma.
                "walltime" | "cput" | "pcput" => {
                    set(options, "time", after)?;
                    break;
                }
                "nodes" => {
                    pbs_nodes(options, after)?;
                    break;
                }
                "arch" | "host" | "opsys" | "other" | "pmem" | "pvmem" | "software" | "vmem" => {
                    break;
                }
                "select" => set(options, "nodes", value)?,
                "ncpus" => set(options, "mincpus", value)?,
                "mpiprocs" => set(options, "ntasks-per-node", value)?,
                "mem" => set(options, "mem", value.trim_end_matches(['b', 'B']))?,
                "file" => set(options, "tmp", value.trim_end_matches(['b', 'B']))?,
                "nice" => set(options, "nice", value)?,
                "proc" => {
                    let earlier = options.constraint.iter().map(|list| format!(",{list}"));
                    let features = format!("{value}{}", earlier.collect::<String>());
                    set(options, "constraint", &features)?;
                }
                "naccelerators" => gpus = Some(value),
                "accelerator" if value.eq_ignore_ascii_case("true") => gpus = gpus.or(Some("1")),
                _ => {}
            }
            names.push(name);
        }
    }
    let has = |name: &str| names.iter().any(|given| given == name);
    if ["select", "ncpus", "mpiprocs"].into_iter().all(has)
        && let (Some(cpus), Some(tasks)) = (options.cpus_per_node, options.tasks_per_node)
        && cpus.0 > tasks.0
    {
        set(options, "cpus-per-task", &(cpus.0 / tasks.0).to_string())?;
    }
    match (gpus, &mut options.gres) {
        (Some(count), Some(list)) => list.0.extend([",gpu:", count]),
        (Some(count), None) => set(options, "gres", &format!("gpu:{count}"))?,
        (None, _) => {}
    }
    Ok(())
}

/// Reads `2:ppn=8`, or `cn1:ppn=4+cn2:ppn=4`.
fn pbs_nodes(options: &mut Options, text: &str) -> Result<()> {
    let count = |text: &str| text.parse::<u32>().unwrap_or(0);
    let (mut nodes, mut tasks_per_node, mut hosts) = (0_u32, 0_u32, Vec::new());
    for part in text.split([':', '+']) {
        if let Some(gpus) = part.strip_prefix("gpus=") {
            set(options, "gpus-per-node", gpus)?;
        } else if let Some(tasks) = part.strip_prefix("ppn=") {
            tasks_per_node = tasks_per_node.saturating_add(count(tasks));
        } else if part.starts_with(char::is_alphabetic) {
            hosts.push(part);
        } else {
            nodes = nodes.saturating_add(count(part));
        }
    }
    if nodes > 0 {
        set(options, "nodes", &nodes.to_string())?;
    }
    if tasks_per_node > 0 {
        let tasks = tasks_per_node.saturating_mul(nodes.max(1));
        set(options, "ntasks", &tasks.to_string())?;
    }
    if !hosts.is_empty() {
        set(options, "nodelist", &hosts.join(","))?;
    }
    Ok(())
}

fn set(options: &mut Options, name: &str, value: &str) -> Result<()> {
    options.set(Entry::named(name)?, value, Source::Script)
}

fn untranslated(letter: char) -> Error {
    Error::invalid_input(format!(
        "sbatch does not translate -{letter}; write it as an #SBATCH line"
    ))
}
