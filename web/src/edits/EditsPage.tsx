import type { Edit } from "../api/answers";
import { Heading, Table } from "../parts/layout";
import { DatasetLink, JobLink, Time } from "../parts/links";
import { Paged } from "../parts/Paged";
import { spaced } from "../wording";
import { EditButton } from "./EditButton";

function EditRow({ edit }: { edit: Edit }) {
  return (
    <tr>
      <td>
        <Time of={edit.time} />
      </td>
      <td>
        <span className={edit.inForce ? "badge value" : "badge"}>{spaced(edit.action)}</span>
      </td>
      <td>
        {edit.source && (
          <>
            <DatasetLink to={edit.source} /> →{" "}
          </>
        )}
        {edit.target && <DatasetLink to={edit.target} />} {edit.job && <JobLink to={edit.job} />}
        {edit.key && <span className="badge tag">{edit.value ? `${edit.key}=${edit.value}` : edit.key}</span>}
      </td>
      <td>{edit.reason}</td>
      <td>{edit.author}</td>
      <td className="figure">
        {edit.inForce ? (
          <EditButton label="Undo" title="Undo this edit" edit={() => ({ action: "undo", undoes: edit.id })} />
        ) : (
          edit.action !== "undo" && <span className="faint">not in force</span>
        )}
      </td>
    </tr>
  );
}

export function EditsPage() {
  return (
    <div className="page">
      <Heading title="Edits" />
      <div className="section">
        <Paged<Edit>
          path="/edits"
          query={{}}
          empty="Nobody has edited anything. Admins add edges and tags from a table's panel."
        >
          {(edits) => (
            <Table heads={["Time", "Edit", "Of", "Reason", "Author", ""]}>
              {edits.map((edit) => (
                <EditRow key={edit.id} edit={edit} />
              ))}
            </Table>
          )}
        </Paged>
      </div>
    </div>
  );
}
