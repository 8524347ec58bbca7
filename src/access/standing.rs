//! What follows from a job's association alone, whatever its partition and QOS.

use std::{ptr, sync::Arc};

use super::{placement::contains, precedence::lowest_of_association, snapshot::Site};
use crate::model::Association;

#[derive(Debug)]
pub(super) struct Standing<'a> {
    /// The association's account and those above it, nearest first.
    pub lineage: Vec<&'a str>,
    /// The association and the rows above it that can be seen, nearest first.
    pub chain: Vec<&'a Association>,
    /// The QOS of a job that names none, if there is one and it is known.
    pub default_qos: Option<&'a str>,
    /// No limit in `chain` stops a job with this many nodes and CPUs.
    pub lowest_limit: u64,
}

/// The standings worked out so far. Most of a user's partitions share one.
#[derive(Default)]
pub(super) struct Standings<'a>(Vec<Arc<Standing<'a>>>);

impl<'a> Standings<'a> {
    /// The standing of an association, or of a job that has none.
    pub fn of(&mut self, site: &'a Site, row: Option<&'a Association>) -> Arc<Standing<'a>> {
        let address = |row: Option<&Association>| row.map(ptr::from_ref);
        let is_it = |it: &&Arc<Standing>| address(it.chain.first().copied()) == address(row);
        if let Some(known) = self.0.iter().find(is_it) {
            return Arc::clone(known);
        }
        let lineage = row.map(|row| site.lineage(row)).unwrap_or_default();
        let above = lineage.iter().filter_map(|name| site.account(name));
        let chain: Vec<_> = row.into_iter().chain(above).collect();
        let lowest = chain.iter().map(|row| lowest_of_association(row)).min();
        let standing = Arc::new(Standing {
            lineage,
            chain,
            default_qos: default_qos(site, row),
            lowest_limit: lowest.unwrap_or(u64::MAX),
        });
        self.0.push(Arc::clone(&standing));
        standing
    }
}

fn default_qos<'a>(site: &'a Site, row: Option<&'a Association>) -> Option<&'a str> {
    let root = site.account("root");
    let of_root = root.map(|root| root.default_qos.as_deref().unwrap_or("normal"));
    let Some(row) = row else {
        return of_root;
    };
    match (&row.default_qos, &row.qos[..]) {
        (Some(own), listed) if contains(listed, own) => Some(own),
        (_, [only]) => Some(only),
        // The controller discards a default that is not in the list.
        (Some(_), _) => of_root,
        // Root's row may be private, but this one would have inherited its default.
        (None, _) => of_root.or(Some("normal")),
    }
}
