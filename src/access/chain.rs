//! A job's association and those above it, which are the same whatever its partition and QOS.

use std::{ptr, sync::Arc};

use super::{limit_fields::lowest_of_association, names::contains, site::Site};
use crate::model::Association;

#[derive(Debug)]
pub(super) struct AssociationChain<'a> {
    /// The association's account and those above it, nearest first.
    pub lineage: Vec<&'a str>,
    /// The association and the rows above it that can be seen, nearest first.
    pub rows: Vec<&'a Association>,
    /// The QOS of a job that names none, if there is one and it is known.
    pub default_qos: Option<&'a str>,
    /// No limit in `rows` stops a job with this many nodes and CPUs.
    pub lowest_limit: u64,
}

/// The chains worked out so far. Most of a user's partitions share one.
#[derive(Default)]
pub(super) struct ChainCache<'a>(Vec<Arc<AssociationChain<'a>>>);

impl<'a> ChainCache<'a> {
    /// The chain of an association, or of a job that has none.
    pub fn of(
        &mut self,
        site: &'a Site,
        row: Option<&'a Association>,
    ) -> Arc<AssociationChain<'a>> {
        let address = |row: Option<&Association>| row.map(ptr::from_ref);
        let is_same =
            |chain: &&Arc<AssociationChain>| address(chain.rows.first().copied()) == address(row);
        if let Some(known) = self.0.iter().find(is_same) {
            return Arc::clone(known);
        }
        let lineage = row.map(|row| site.lineage(row)).unwrap_or_default();
        let above = lineage.iter().filter_map(|name| site.account(name));
        let rows: Vec<_> = row.into_iter().chain(above).collect();
        let lowest = rows.iter().map(|row| lowest_of_association(row)).min();
        let chain = Arc::new(AssociationChain {
            lineage,
            rows,
            default_qos: default_qos(site, row),
            lowest_limit: lowest.unwrap_or(u64::MAX),
        });
        self.0.push(Arc::clone(&chain));
        chain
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
