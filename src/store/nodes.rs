//! Keeps the nodes current, by listing them.
//!
//! `nodes?update_time=` is not used, because most releases fail it when only nodes have changed.

use std::{collections::HashMap, sync::Arc};

use super::writer::{Cache, Checked, Settings, reuse};
use crate::{
    Client, Result,
    model::{JobFilter, Node},
};

#[derive(Debug, Default)]
pub(super) struct NodeCache(Arc<[Arc<Node>]>);

impl Cache for NodeCache {
    type Item = Node;
    type Key = String;

    fn key(node: &Node) -> String {
        node.name.clone()
    }

    fn items(&self) -> Arc<[Arc<Node>]> {
        Arc::clone(&self.0)
    }

    async fn update(&mut self, client: &Client, _: &JobFilter, _: &[Settings]) -> Result<Checked> {
        let nodes = client.nodes().await?.into_iter();
        let known: HashMap<_, _> = self.0.iter().map(|node| (&node.name, node)).collect();
        let nodes = nodes.map(|node| reuse(known.get(&node.name).copied(), node));
        self.0 = nodes.collect();
        Ok(Checked::AllFields)
    }
}
