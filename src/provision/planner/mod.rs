//! Compares a declaration with the state of the database. No I/O happens here.

mod accounts;
mod associations;
mod entries;
mod exact_users;
mod patterns;
mod planning;
mod qos;
mod removals;
mod user_records;
mod users;
mod visibility;
mod wckeys;

use self::planning::Planner;
pub(super) use self::{exact_users::with_joiners_and_leavers, visibility::require_visible};
use super::{declaration::Declaration, operation::Operation, state::State};
use crate::Result;

/// The operations, and the notes about the plan as a whole.
pub(super) fn plan(file: &Declaration, state: &State) -> Result<(Vec<Operation>, Vec<String>)> {
    let mut planner = Planner::new(file, state);
    planner.check_cluster();
    planner.check_contradictions();
    planner.check_empty_values();
    if planner.problems.is_empty() {
        planner.run();
    }
    planner.problems.into_result(&file.source)?;
    Ok((planner.operations, Vec::from_iter(planner.notes)))
}

impl Planner<'_> {
    fn run(&mut self) {
        self.check_references();
        self.write_qos();

        let mut declared = self.declared_accounts();
        declared.extend(self.declared_users());
        let (changes, target) = self.changes(&declared);
        let removals = self.removals(&declared, &target);
        self.check_default_qos(&declared, target, &removals);

        let postponed = self.write_associations(changes);
        self.check_exact_users(&removals);
        self.write_account_records();
        self.write_user_records(&removals);
        self.write_coordinators();
        self.write_wckeys();
        self.remove_associations(&removals);
        for change in postponed {
            self.write_change(change);
        }
        if !self.file.keeps_records {
            self.remove_records();
            self.remove_leavers_one_by_one();
        }
        self.note_leaving_coordinators();
        self.remove_qos();
    }
}
