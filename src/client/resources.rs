//! What jobs run on, and how the controller is doing.

use super::Client;
use crate::{
    Result, dialect,
    model::{Diagnostics, License, Node, Reservation},
};

impl Client {
    /// Every node, those of hidden partitions included: `scontrol --all show node`.
    pub async fn nodes(&self) -> Result<Vec<Node>> {
        self.call(dialect::nodes::list).await
    }

    /// Every reservation: `scontrol show reservation`.
    pub async fn reservations(&self) -> Result<Vec<Reservation>> {
        self.call(dialect::reservations::list).await
    }

    /// Every licence: `scontrol show licenses`. v0.0.37 has no route for them.
    pub async fn licenses(&self) -> Result<Vec<License>> {
        self.call(dialect::licenses::list).await
    }

    /// The controller's statistics: `sdiag`.
    pub async fn diagnostics(&self) -> Result<Diagnostics> {
        self.call(dialect::diagnostics::read).await
    }
}
