# Keeps Slurm's accounting in step with site.yaml, and reports ok, changed or failed truthfully.
#
#     SLURMRESTD_URL=https://slurm.example.org SLURM_JWT_FILE=admin.jwt ansible-playbook playbook.yaml
#
# With --check it only plans.
- name: Provision Slurm's accounting
  hosts: localhost
  gather_facts: false
  vars:
    subcommand: "{{ ['plan'] if ansible_check_mode else ['apply', '--yes'] }}"
  tasks:
    - name: Make the database match site.yaml
      ansible.builtin.command:
        argv: "{{ ['slurmrest'] + subcommand + ['--json', '--detailed-exitcode', playbook_dir ~ '/site.yaml'] }}"
      check_mode: false
      register: provisioning
      changed_when: provisioning.rc == 3
      failed_when: provisioning.rc not in [0, 3]

    - name: Show the changes
      ansible.builtin.debug:
        msg: "{{ (provisioning.stdout | from_json).changes }}"
      when: provisioning is changed
