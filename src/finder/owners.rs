//! Filtering by user when a job's owner has no name, as where slurmrestd's host lacks the users.

use crate::{
    Client, Error, Result,
    model::{Job, JobFilter, JobId},
};

/// The filter with the Unix id of each user that these jobs reveal, and what that leaves undecided.
pub(crate) struct Owners {
    pub filter: JobFilter,
    /// A job that may match, and the users whose id no job reveals.
    undecided: Option<(JobId, Vec<String>)>,
    /// Whether no such job has an association.
    lack_associations: bool,
}

impl Owners {
    pub fn of<'a>(filter: &JobFilter, jobs: impl Iterator<Item = &'a Job> + Clone) -> Self {
        let mut unnamed = jobs.clone().filter(|job| filter.matches(job).is_none());
        let example = unnamed.clone().next().map(|job| job.id);
        let (mut with_ids, mut unknown) = (filter.clone(), Vec::new());
        for name in filter.user_names().filter(|_| example.is_some()) {
            let is_owner = |job: &&Job| {
                (job.user.as_ref()).is_some_and(|user| user.eq_ignore_ascii_case(name))
            };
            match jobs.clone().find(is_owner).and_then(|job| job.user_id) {
                Some(id) => with_ids = with_ids.user(id.to_string()),
                None => unknown.push(name.clone()),
            }
        }
        Self {
            filter: with_ids,
            undecided: example.zip((!unknown.is_empty()).then_some(unknown)),
            lack_associations: unnamed.all(|job| job.association_id.is_none()),
        }
    }

    /// The filter, if it decides every job.
    pub fn decided(self) -> Result<JobFilter> {
        match &self.undecided {
            Some((job, users)) => Err(unknown_owner(*job, &users.join(" or "))),
            None => Ok(self.filter),
        }
    }

    /// The same, after asking accounting.
    pub async fn decided_with(self, client: &Client) -> Result<JobFilter> {
        let has_database = client.server().await?.newest("slurmdb").is_some();
        match &self.undecided {
            Some((job, users)) if self.lack_associations && has_database => {
                let user = first_without_association(client, users).await?;
                user.map_or(Ok(self.filter.clone()), |user| {
                    Err(unknown_owner(*job, user))
                })
            }
            _ => self.decided(),
        }
    }
}

/// A job that has no association cannot belong to a user who has one. This is the first of these
/// users that such a job may belong to.
pub(crate) async fn first_without_association<'a>(
    client: &Client,
    users: &'a [String],
) -> Result<Option<&'a String>> {
    for user in users {
        if !client.has_association(user).await? {
            return Ok(Some(user));
        }
    }
    Ok(None)
}

fn unknown_owner(job: JobId, user: &str) -> Error {
    Error::unsupported(format!(
        "cannot tell whether job {job} belongs to {user}, because neither slurmrestd's host nor \
         accounting knows the name of its owner; give the user's Unix id instead of the name"
    ))
}
