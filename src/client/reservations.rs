//! Listing, creating, changing and removing reservations.
//!
//! One route both creates and changes, so each write first looks at which reservations exist.

use crate::{
    Client, Error, ErrorKind, Result,
    client::Writes,
    dialect::reservation_writes::{self as dialect, Write},
    model::{Reservation, ReservationSettings},
    transport::errno,
};

/// # Reservations
impl Client {
    /// Every reservation: `scontrol show reservation`.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// for reservation in slurm.reservations().await? {
    ///     println!("{} starts at {}", reservation.name, reservation.start_time);
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Unavailable`](crate::ErrorKind::Unavailable) while the controller is down.
    #[doc(alias = "scontrol")]
    pub async fn reservations(&self) -> Result<Vec<Reservation>> {
        self.call(crate::dialect::reservations::list).await
    }

    /// Sets nodes or licences aside: `scontrol create reservation`.
    ///
    /// The settings must say when it starts and ends, what it holds, and who may use it.
    ///
    /// ```no_run
    /// # async fn run(slurm: slurmrest::Client) -> slurmrest::Result<()> {
    /// use slurmrest::model::{ReservationSettings, TimeSpan, Timestamp};
    ///
    /// let course = ReservationSettings::default()
    ///     .start_time(Timestamp::parse_future("tomorrow")?)
    ///     .duration(TimeSpan::from_mins(120))
    ///     .nodes("cn[001-002]".parse()?)
    ///     .accounts(["teaching"]);
    /// slurm.create_reservation("course", &course).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Unsupported`](ErrorKind::Unsupported) before Slurm 25.05, and
    /// [`Permission`](ErrorKind::Permission) unless the user is an operator.
    /// [`AlreadyExists`](ErrorKind::AlreadyExists) if a reservation has the name, in any letter case.
    /// [`InvalidInput`](ErrorKind::InvalidInput) for an unknown flag.
    /// [`Rejected`](ErrorKind::Rejected) for an unknown user, account or node, or if the nodes are
    /// busy or reserved at that time.
    #[doc(alias = "scontrol")]
    pub async fn create_reservation(
        &self,
        name: &str,
        settings: &ReservationSettings,
    ) -> Result<()> {
        let outcome = Box::pin(self.create_if_absent(name, settings)).await;
        outcome.map_err(|error| explain(error, "create", name))
    }

    /// Changes what the settings name, and nothing else: `scontrol update ReservationName=...`.
    ///
    /// # Errors
    ///
    /// [`NotFound`](ErrorKind::NotFound) if there is none of that name. Otherwise as for
    /// [`create_reservation`](Self::create_reservation).
    #[doc(alias = "scontrol")]
    pub async fn change_reservation(
        &self,
        name: &str,
        settings: &ReservationSettings,
    ) -> Result<()> {
        let outcome = Box::pin(self.change_if_present(name, settings)).await;
        outcome.map_err(|error| explain(error, "change", name))
    }

    /// Removes a reservation: `scontrol delete ReservationName=...`.
    ///
    /// # Errors
    ///
    /// [`Rejected`](ErrorKind::Rejected) while a job uses it. Otherwise as for
    /// [`change_reservation`](Self::change_reservation).
    #[doc(alias = "scontrol")]
    #[doc(alias = "delete_reservation")]
    pub async fn remove_reservation(&self, name: &str) -> Result<()> {
        let outcome = self.call(|server| dialect::remove(server, name)).await;
        outcome.map_err(|error| explain(error, "remove", name))
    }

    async fn create_if_absent(&self, name: &str, settings: &ReservationSettings) -> Result<()> {
        settings.check_complete()?;
        let _turn = self.lock(Writes::Reservations).await?;
        if let Some(taken) = self.reservation_named(name).await? {
            let message = format!("a reservation named {} already exists", taken.name);
            return Err(Error::new(ErrorKind::AlreadyExists, message));
        }
        let write = Write::creating(name, settings)?;
        match self.call(|server| write.call(server)).await {
            // The controller has no error number for this.
            Err(error)
                if error.kind() == ErrorKind::Rejected
                    && error.slurm_number() == Some(errno::UNSPECIFIED)
                    && settings.users.is_some() =>
            {
                Err(error.context("the controller does not know one of its users"))
            }
            outcome => outcome,
        }
    }

    async fn change_if_present(&self, name: &str, settings: &ReservationSettings) -> Result<()> {
        settings.check()?;
        let _turn = self.lock(Writes::Reservations).await?;
        let Some(old) = (self.reservation_named(name).await?).filter(|old| old.name == name) else {
            let message = "there is no reservation of that name (names are case-sensitive)";
            return Err(Error::new(ErrorKind::NotFound, message));
        };
        let (first, second) = Write::changing(&old, settings)?;
        if let Err(error) = self.call(|server| first.call(server)).await {
            return Err(self.blame_users_if_allowed(error, name, settings).await);
        }
        let Some(second) = second else {
            return Ok(());
        };
        let outcome = self.call(|server| second.call(server)).await;
        outcome.map_err(|error| error.with_may_have_applied(true))
    }

    /// One error number stands for a bad name in the list of users, and for a caller who is no
    /// operator. A change that names nothing tells which it is.
    async fn blame_users_if_allowed(
        &self,
        error: Error,
        name: &str,
        settings: &ReservationSettings,
    ) -> Error {
        if error.slurm_number() != Some(errno::INVALID_USER) || settings.users.is_none() {
            return error;
        }
        match self.call(|server| Write::nothing(name).call(server)).await {
            Err(probe) if probe.kind() != ErrorKind::Rejected => probe.with_may_have_applied(false),
            _ => error.with_kind(ErrorKind::Rejected).context(
                "one of its users is unknown, or is to be taken out of a list that lacks them",
            ),
        }
    }

    /// The reservation that slurmrestd would take `name` for.
    async fn reservation_named(&self, name: &str) -> Result<Option<Reservation>> {
        let mut listed = self.uncached().call(dialect::list_before_write).await?;
        listed.retain(|reservation| reservation.name.eq_ignore_ascii_case(name));
        listed.sort_by_key(|reservation| reservation.name == name);
        Ok(listed.pop())
    }
}

fn explain(error: Error, action: &str, name: &str) -> Error {
    let error = error.if_denied("only an operator may");
    error.context(format_args!("cannot {action} reservation {name}"))
}
