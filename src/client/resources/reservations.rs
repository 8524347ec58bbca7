//! Creating, changing and removing reservations.
//!
//! One route both creates and changes, so each write first looks at which reservations exist.

use crate::{
    Client, Error, ErrorKind, Result, dialect::reservations as dialect, model::ReservationSettings,
};

impl Client {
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
    /// [`Rejected`](ErrorKind::Rejected) if the nodes are busy or reserved at that time.
    #[doc(alias = "scontrol")]
    pub async fn create_reservation(
        &self,
        name: &str,
        settings: &ReservationSettings,
    ) -> Result<()> {
        let create = async {
            settings.check_complete()?;
            if let Some(taken) = self.reservation_named(name).await? {
                let message = format!("a reservation named {taken} already exists");
                return Err(Error::new(ErrorKind::AlreadyExists, message));
            }
            let call = |server: &_| dialect::write(server, name, &settings.for_creation());
            self.call(call).await
        };
        let outcome = Box::pin(create).await;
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
        let change = async {
            settings.check()?;
            if self.reservation_named(name).await?.as_deref() != Some(name) {
                let message = "there is no reservation of that name (names are case-sensitive)";
                return Err(Error::new(ErrorKind::NotFound, message));
            }
            let call = |server: &_| dialect::write(server, name, settings);
            self.call(call).await
        };
        let outcome = Box::pin(change).await;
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

    /// The name of the reservation that slurmrestd would take `name` for.
    async fn reservation_named(&self, name: &str) -> Result<Option<String>> {
        let uncached = self.uncached();
        let listed = uncached.call(dialect::list_before_write).await?;
        let mut names = Vec::from_iter(listed.into_iter().map(|it| it.name));
        names.retain(|it| it.eq_ignore_ascii_case(name));
        names.sort_by_key(|it| it == name);
        Ok(names.pop())
    }
}

fn explain(error: Error, action: &str, name: &str) -> Error {
    let error = error.if_denied("only an operator may");
    error.context(format_args!("cannot {action} reservation {name}"))
}
