//! What users may submit to, against `sbatch`.

#[path = "../../access/agreement.rs"]
mod agreement;

use slurmrest::{access::Rule, model::Release};

use crate::{
    common::{Row, truth},
    site::Site,
};

/// Prints sbatch's verdicts as `xtask/lab/admissions` does, for each partition with a few accounts
/// and QOS.
const ADMISSIONS: &str = r#"
printf 'user\taccount\tpartition\tqos\tverdict\tdetail\n'
for p in - $(sinfo -aho %R); do for named in '- -' 'teaching debug' '- preempt'; do
  read -r a q <<<"$named"
  args=()
  [[ $a == - ]] || args+=("--account=$a")
  [[ $p == - ]] || args+=("--partition=$p")
  [[ $q == - ]] || args+=("--qos=$q")
  if said=$(sbatch --parsable --hold --time=1 "${args[@]}" --wrap true 2>&1); then
    verdict=accepted detail=$(squeue -ahj "${said##*$'\n'}" -o %a,%P,%q)
  else
    verdict=rejected detail=${said##*: }
  fi
  printf '%s\t%s\t%s\t%s\t%s\t%s\n' "$USER" "$a" "$p" "$q" "$verdict" "$detail"
done; done
"#;

pub async fn verdicts(site: &Site) {
    let access = site.client("root").await.access();
    let snapshot = access.snapshot().await.unwrap();
    for name in ["physicist", "chemist"] {
        let mut table = truth::table(&site.sh_as(name, ADMISSIONS), '\t');
        // On 24.11.0, squeue does not show the QOS of a held job that names none.
        if site.release() == Release::new(24, 11) {
            table.retain(|row| !row["detail"].ends_with("(null)"));
        }
        let own = site.client(name).await.access().user(name).await.unwrap();
        for user in [own, access.user_in(&snapshot, name).await] {
            let found = agreement::disagreements(&user, &table, &[Rule::PartitionGroups]);
            agreement::assert_none(&found, name);
        }
    }
}
