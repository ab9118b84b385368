import { href } from "../core/route";
import type { Output } from "../core/types";
import { Action } from "../parts/action";
import { Card } from "../parts/frame";
import { Empty } from "../parts/states";
import { Time } from "../parts/status";
import { Paged, Table } from "../parts/table";

function Unshare({ suite_id, email, permission }: Output<"list_shares">["shares"][0]) {
  if (permission === "owner") return null;
  return (
    <Action of="unshare_suite" label="Remove" kind="danger" input={{ suite_id, email }}>
      <p>{email} will lose this share of the suite.</p>
    </Action>
  );
}

export function Shares({ suite_id }: { suite_id: string }) {
  const add = (
    <Action of="share_suite" label="Share" input={{ suite_id }} ask={["email", "permission"]} />
  );
  return (
    <Card title="Shared with" tools={add}>
      <Paged of="list_shares" input={{ suite_id }}>
        {({ shares }) => (
          <Table
            rows={shares}
            empty={<Empty title="Not shared">Only its owner and admins see this suite.</Empty>}
            columns={{
              Person: (share) => share.email,
              May: (share) => share.permission,
              Actions: (share) => <Unshare {...share} />,
            }}
          />
        )}
      </Paged>
    </Card>
  );
}

export function People() {
  return (
    <>
      <Card title="People">
        <Paged of="list_users" input={{}}>
          {({ users }) => (
            <Table
              rows={users}
              empty={
                <Empty title="Nobody yet">People appear once they sign in or get a key.</Empty>
              }
              columns={{
                Person: (user) => (
                  <>
                    {user.email} <small>{user.display_name}</small>
                  </>
                ),
                Role: (user) => user.role,
                "Last seen": (user) => <Time at={user.last_seen_at} />,
                Actions: ({ email, role }) => (
                  <>
                    <Action
                      of="set_role"
                      label="Change role"
                      title={email}
                      input={{ email }}
                      ask={["role"]}
                      values={{ role }}
                    />
                    <Action of="delete_user" label="Delete" kind="danger" input={{ email }}>
                      <p>This removes {email}, with their keys and shares.</p>
                    </Action>
                  </>
                ),
              }}
            />
          )}
        </Paged>
      </Card>
      <Card title="Who has which suite">
        <Paged of="list_access" input={{}}>
          {({ access }) => (
            <Table
              rows={access}
              empty={<Empty title="Nothing is shared">Share a suite from its Sharing tab.</Empty>}
              columns={{
                Suite: (share) => (
                  <a href={href(["suites", share.suite_id, "sharing"])}>{share.suite_name}</a>
                ),
                Person: (share) => share.email,
                May: (share) => share.permission,
                Actions: (share) => <Unshare {...share} />,
              }}
            />
          )}
        </Paged>
      </Card>
    </>
  );
}
