//! Amounts with a unit: `4000M`, `2.50G`.

use slurmrest::model::Tres;

use super::commas;

/// The resources that every site has, in the order in which Slurm lists them.
const FIRST_TRES: [&str; 8] = [
    "cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages",
];

/// A power of 1024.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    One,
    Kilo,
    Mega,
    Giga,
    Tera,
    Peta,
}

const SUFFIXES: [&str; 6] = ["", "K", "M", "G", "T", "P"];

impl Unit {
    /// Reads the value of `--units`, of which only the first letter counts.
    pub fn parse(text: &str) -> Option<Self> {
        match text.chars().next()?.to_ascii_uppercase() {
            'K' => Some(Self::Kilo),
            'M' => Some(Self::Mega),
            'G' => Some(Self::Giga),
            'T' => Some(Self::Tera),
            'P' => Some(Self::Peta),
            _ => None,
        }
    }
}

/// Which unit an amount is shown in.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Scale {
    /// The largest in which it is a whole number or a half.
    #[default]
    Exact,
    /// The largest of which it has at least one.
    Largest,
    /// The one that it is counted in: `--noconvert`.
    Unchanged,
    /// This one: `--units`.
    To(Unit),
}

/// `amount`, which counts in `unit`.
pub fn size(amount: f64, unit: Unit, scale: Scale) -> String {
    if amount < 1.0 {
        return "0".to_owned();
    }
    let in_unit = |power: usize| amount * 1024_f64.powi(unit as i32 - power as i32);
    let mut powers = unit as usize..Unit::Peta as usize;
    let power = match scale {
        Scale::To(unit) => Some(unit as usize),
        Scale::Unchanged => Some(unit as usize),
        Scale::Largest => powers.find(|&power| in_unit(power) < 1024.0),
        Scale::Exact => {
            powers.find(|&power| in_unit(power) < 1024.0 || in_unit(power).trunc() % 512.0 != 0.0)
        }
    };
    let power = power.unwrap_or(Unit::Peta as usize);
    with_suffix(in_unit(power), power)
}

/// An amount in powers of 1000.
pub fn decimal(amount: u64, unit: Unit, scale: Scale) -> String {
    if amount == 0 {
        return "0".into();
    }
    let power = match scale {
        Scale::To(wanted) => wanted as i32,
        Scale::Unchanged => unit as i32,
        _ => (unit as i32 + amount.ilog(1000) as i32).min(Unit::Peta as i32),
    };
    let number = match power - unit as i32 {
        up @ 0.. => (0..up).fold(amount as f64, |number, _| number / 1000.0),
        down => amount as f64 * 1000_f64.powi(-down),
    };
    with_suffix(number, power as usize)
}

fn with_suffix(number: f64, power: usize) -> String {
    let decimals = if number.fract() == 0.0 { 0 } else { 2 };
    format!("{number:.decimals$}{}", SUFFIXES[power])
}

/// Resources in the controller's order: `cpu=2,mem=1.50G,node=1,billing=2,gres/gpu=1`.
pub fn tres(tres: &Tres) -> String {
    let place = |name: &str| FIRST_TRES.iter().position(|first| *first == name);
    let mut entries = Vec::from_iter(tres.iter());
    entries.sort_by_key(|(name, _)| place(name).unwrap_or(FIRST_TRES.len()));
    commas(entries.into_iter().map(|(name, count)| {
        if name == "mem" || name.starts_with("bb/") {
            format!("{name}={}", size(count as f64, Unit::Mega, Scale::Exact))
        } else {
            format!("{name}={count}")
        }
    }))
}
