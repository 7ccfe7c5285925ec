"""The statements that change the graph. Each takes all of a step's rows of its kind at once.

Neo4j plans each statement once, usually while the graph is still tiny, and a scan that is cheapest on the first day
would be kept for good. So every look-up carries an index hint.
"""

import re
from typing import LiteralString

_RELATE_RUN: LiteralString = """
    CALL (r, row) {
        MATCH (j:Job {key: row.job}) CREATE (r)-[:RUN_OF]->(j)
    }
    CALL (r, row) {
        UNWIND row.read AS read MATCH (d:Dataset {key: read.dataset}) CREATE (r)-[e:READ]->(d) SET e = read
    }
    CALL (r, row) {
        UNWIND row.wrote AS wrote MATCH (d:Dataset {key: wrote[0]}) CREATE (r)-[e:WROTE]->(d) SET e = wrote[1]
    }
    CALL (r, row) {
        UNWIND row.applied AS key MATCH (m:Mapping {key: key}) CREATE (r)-[:APPLIED]->(m)
    }"""
_DESCRIBE_RUN: LiteralString = """
    SET r.name = row.name, r.state = row.state, r.at = row.at, r.job = row.job, r.user = row.user,
        r.startedAt = CASE WHEN row.started IS NOT NULL THEN datetime.fromepoch(row.started[0], row.started[1]) END,
        r.endedAt = CASE WHEN row.ended IS NOT NULL THEN datetime.fromepoch(row.ended[0], row.ended[1]) END,
        r.incompleteAt = row.incompleteAt, r.streaming = row.streaming, r.error = row.error, r.warnings = row.warnings,
        r.commit = row.commit, r.codeUrl = row.codeUrl, r.tags = row.tags, r.environment = row.environment
    WITH r, row"""
# Browser cuts a caption's end, and it is the last parts of a dataset's name that tell it from others.
_NEW_COLUMNS: LiteralString = """
    UNWIND $rows AS row MATCH (d:Dataset {key: row[0]})
    WITH d, row, d.namespace AS namespace, d.name AS dataset, split(d.name, ['/', '.']) AS parts
    WITH d, row, namespace, dataset, right(dataset, size(parts[-1]) + coalesce(size(parts[-2]) + 1, 0)) AS short
    UNWIND row[1] AS column"""
_NEW_SPAN: LiteralString = """
    UNWIND $rows AS row MATCH (d:Dataset {key: row[0]}) MATCH (m:Mapping {key: row[5]})
    CREATE (m)-[:STOOD]->(:Span {key: row[1], body: row[2], since: row[3], until: row[4], name: row[6]})"""

# In the order they run: whatever a statement matches, an earlier one has made.
_STATEMENTS: dict[str, LiteralString] = {
    "datasets": """
        UNWIND $rows AS row MERGE (d:Dataset {key: row.key}) SET d = row""",
    # Tells the readers' directories which datasets to fetch again.
    "directory": """
        UNWIND $rows AS keys MATCH (m:Upriver {key: 1})
        SET m.changed = (coalesce(m.changed, []) + keys)[-5000..], m.changes = coalesce(m.changes, 0) + size(keys)""",
    "unalias": """
        UNWIND $rows AS key MATCH (a:Alias {key: key}) DETACH DELETE a""",
    "aliases": """
        UNWIND $rows AS row MATCH (d:Dataset {key: row.dataset})
        CREATE (:Alias {key: row.key, namespace: row.namespace, name: row.name})-[:NAMES]->(d)""",
    "jobs": """
        UNWIND $rows AS row MERGE (j:Job {key: row.key}) SET j = row""",
    "unlink FEEDS": """
        UNWIND $rows AS row MATCH (a:Dataset {key: row[0]}) MATCH (b:Dataset {key: row[1]})
        MATCH (a)-[e:FEEDS]->(b) DELETE e""",
    "unlink READS": """
        UNWIND $rows AS row MATCH (a:Job {key: row[0]}) MATCH (b:Dataset {key: row[1]})
        MATCH (a)-[e:READS]->(b) DELETE e""",
    "unlink WRITES": """
        UNWIND $rows AS row MATCH (a:Job {key: row[0]}) MATCH (b:Dataset {key: row[1]})
        MATCH (a)-[e:WRITES]->(b) DELETE e""",
    "unlink FLOWS_TO": """
        UNWIND $rows AS row MATCH (a:Column {key: row[0]}) MATCH (b:Column {key: row[1]})
        MATCH (a)-[e:FLOWS_TO]->(b) DELETE e""",
    "unlink INFLUENCES": """
        UNWIND $rows AS row MATCH (a:Column {key: row[0]}) MATCH (b:Column {key: row[1]})
        MATCH (a)-[e:INFLUENCES]->(b) DELETE e""",
    "unlink INFLUENCES_ALL": """
        UNWIND $rows AS row MATCH (a:Column {key: row[0]}) MATCH (b:Dataset {key: row[1]})
        MATCH (a)-[e:INFLUENCES]->(b) DELETE e""",
    "unannotate datasets": """
        UNWIND $rows AS key MATCH (d:Dataset {key: key})
        CALL (d) { MATCH (d)-[:HAS_COLUMN|HAD_COLUMN]->()-[e:TAGGED]->() DELETE e }
        CALL (d) { MATCH (d)-[:HAS_COLUMN|HAD_COLUMN*0..1]->()<-[e:USES]-(:Exposure) DELETE e }
        CALL (d) { MATCH (d)-[e:TAGGED|OWNS|USED_BY]-() DELETE e }""",
    "unannotate jobs": """
        UNWIND $rows AS key MATCH (j:Job {key: key}) MATCH (j)<-[e:OWNS]-() DELETE e""",
    "unuse": """
        UNWIND $rows AS key MATCH ()-[e:USES]->() USING INDEX e:USES(key) WHERE e.key = key DELETE e""",
    "retype columns": """
        UNWIND $rows AS row MATCH (c:Column {key: row[0]}) SET c.type = row[1]""",
    "gone columns": """
        UNWIND $rows AS key MATCH (c:Column {key: key}) MATCH (d)-[e:HAS_COLUMN]->(c)
        SET c.gone = true CREATE (d)-[:HAD_COLUMN]->(c) DELETE e""",
    "returned columns": """
        UNWIND $rows AS key MATCH (c:Column {key: key}) MATCH (d)-[e:HAD_COLUMN]->(c)
        REMOVE c.gone CREATE (d)-[:HAS_COLUMN]->(c) DELETE e""",
    "columns": _NEW_COLUMNS
    + """
        CREATE (d)-[:HAS_COLUMN]->(:Column {
            key: column[0], name: column[1], type: column[2], namespace: namespace, dataset: dataset, of: short})""",
    "past columns": _NEW_COLUMNS
    + """
        CREATE (d)-[:HAD_COLUMN]->(:Column {
            key: column[0], name: column[1], gone: true, namespace: namespace, dataset: dataset, of: short})""",
    # A transform's spelling of a column has come to mean another. `spelled` holds it wherever it is not the name.
    "respell": """
        UNWIND $rows AS row MATCH (a:Column {key: row.old}) MATCH (b:Column {key: row.new})
        CALL (a, b, row) {
            MATCH (a)-[e:INPUT_TO]->(t) WHERE coalesce(e.spelled, '') = coalesce(row.before, '')
            CREATE (b)-[f:INPUT_TO]->(t) SET f = properties(e), f.spelled = row.after DELETE e
        }
        CALL (a, b, row) {
            MATCH (t)-[e:PRODUCES]->(a) WHERE coalesce(e.spelled, '') = coalesce(row.before, '')
            CREATE (t)-[:PRODUCES {spelled: row.after}]->(b) DELETE e
        }""",
    "remove columns": """
        UNWIND $rows AS key MATCH (c:Column {key: key}) DETACH DELETE c""",
    "dataset tags": """
        UNWIND $rows AS row MATCH (d:Dataset {key: row[0]})
        MERGE (t:Tag {id: row[1].id}) ON CREATE SET t = row[1] CREATE (d)-[:TAGGED {origin: row[2]}]->(t)""",
    "column tags": """
        UNWIND $rows AS row MATCH (c:Column {key: row[0]})
        MERGE (t:Tag {id: row[1].id}) ON CREATE SET t = row[1] CREATE (c)-[:TAGGED {origin: row[2]}]->(t)""",
    "exposures": """
        UNWIND $rows AS row MATCH (d:Dataset {key: row[0]})
        MERGE (x:Exposure {key: row[1].key}) ON CREATE SET x = row[1] CREATE (d)-[:USED_BY]->(x), (x)-[e:USES]->(d)
        SET e = row[2] WITH x, row UNWIND row[3] AS key MATCH (c:Column {key: key})
        CREATE (x)-[:USES {origin: row[2].origin}]->(c)""",
    "uses": """
        UNWIND $rows AS row MATCH (j:Job {key: row[0]}) MATCH (d:Dataset {key: row[1]})
        CREATE (j)-[e:USES]->(d) SET e = row[2], e.lastSeen = datetime.fromepochmillis(row[3])
        WITH j, e, row UNWIND row[4] AS column MATCH (c:Column {key: column[0]})
        CREATE (j)-[:USES {key: e.key, environment: e.environment, lastSeen: datetime.fromepochmillis(column[1]),
                           origin: column[2], lapsed: column[3], rounded: column[4]}]->(c)""",
    "dataset owners": """
        UNWIND $rows AS row MATCH (d:Dataset {key: row[0]})
        MERGE (o:Owner {key: row[1]}) ON CREATE SET o.name = row[2] CREATE (o)-[:OWNS]->(d)""",
    "job owners": """
        UNWIND $rows AS row MATCH (j:Job {key: row[0]})
        MERGE (o:Owner {key: row[1]}) ON CREATE SET o.name = row[2] CREATE (o)-[:OWNS]->(j)""",
    "exposure owners": """
        UNWIND $rows AS row MATCH (x:Exposure {key: row[0]})
        MERGE (o:Owner {key: row[1]}) ON CREATE SET o.name = row[2] MERGE (o)-[:OWNS]->(x)""",
    "link FEEDS": """
        UNWIND $rows AS row MATCH (a:Dataset {key: row[0]}) MATCH (b:Dataset {key: row[1]}) CREATE (a)-[:FEEDS]->(b)""",
    "link READS": """
        UNWIND $rows AS row MATCH (a:Job {key: row[0]}) MATCH (b:Dataset {key: row[1]}) CREATE (a)-[:READS]->(b)""",
    "link WRITES": """
        UNWIND $rows AS row MATCH (a:Job {key: row[0]}) MATCH (b:Dataset {key: row[1]}) CREATE (a)-[:WRITES]->(b)""",
    "link FLOWS_TO": """
        UNWIND $rows AS row MATCH (a:Column {key: row[0]}) MATCH (b:Column {key: row[1]})
        CREATE (a)-[:FLOWS_TO {masked: row[2], origin: row[3], jobs: row[4]}]->(b)""",
    "link INFLUENCES": """
        UNWIND $rows AS row MATCH (a:Column {key: row[0]}) MATCH (b:Column {key: row[1]})
        CREATE (a)-[:INFLUENCES]->(b)""",
    "link INFLUENCES_ALL": """
        UNWIND $rows AS row MATCH (a:Column {key: row[0]}) MATCH (b:Dataset {key: row[1]})
        CREATE (a)-[:INFLUENCES]->(b)""",
    "mappings": """
        UNWIND $rows AS row MATCH (target:Dataset {key: row.target})
        CREATE (m:Mapping)-[:MAPS_TO]->(target) SET m = row.properties
        WITH m, row, target
        CALL (m, row) {
            UNWIND row.sources AS key MATCH (source:Dataset {key: key}) CREATE (source)-[:SOURCE_OF]->(m)
        }
        UNWIND row.transforms AS new
        CREATE (m)-[:INCLUDES]->
               (t:Transform {key: new[0], name: new[1], expression: new[2], origin: new[3], function: new[4]})
        WITH t, new, target OPTIONAL MATCH (made:Column {key: new[5]})
        WITH t, new, coalesce(made, target) AS made CREATE (t)-[:PRODUCES {spelled: new[6]}]->(made)
        WITH t, new UNWIND new[7] AS input MATCH (c:Column {key: input[0]})
        CREATE (c)-[:INPUT_TO {spelled: input[1], type: input[2], masked: input[3], subtypes: input[4]}]->(t)""",
    "shared transforms": """
        UNWIND $rows AS row MATCH (m:Mapping {key: row[0]})
        UNWIND row[1] AS key MATCH (t:Transform {key: key}) CREATE (m)-[:INCLUDES]->(t)""",
    "remove spans": """
        UNWIND $rows AS key MATCH (s:Span {key: key}) DETACH DELETE s""",
    "extend spans": """
        UNWIND $rows AS row MATCH (s:Span {key: row[0]}) SET s.body = row[1]""",
    "current spans": _NEW_SPAN + "-[:CURRENT]->(d)",
    "past spans": _NEW_SPAN + "-[:PAST]->(d)",
    "schema spans": """
        UNWIND $rows AS row MATCH (d:Dataset {key: row[0]})
        CREATE (:Span {key: row[1], body: row[2], since: row[3], until: row[4], name: row[5]})-[:SCHEMA]->(d)""",
    "unidentify runs": """
        UNWIND $rows AS id MATCH (r:Run {id: id}) MATCH (x)-[e:IDENTIFIES]->(r) DELETE e
        WITH DISTINCT x WHERE NOT (x)-[:IDENTIFIES]->() DELETE x""",
    "unrelate runs": """
        UNWIND $rows AS id MATCH (r:Run {id: id})
        MATCH (r)-[e:RUN_OF|CHILD_OF|READ|WROTE|TRIED|TOUCHED|APPLIED]->() DELETE e""",
    "remove runs": """
        UNWIND $rows AS id MATCH (r:Run {id: id}) DETACH DELETE r""",
    "new runs": "UNWIND $rows AS row CREATE (r:Run {id: row.id})" + _DESCRIBE_RUN + _RELATE_RUN,
    "changed runs": "UNWIND $rows AS row MATCH (r:Run {id: row.id})" + _DESCRIBE_RUN + _RELATE_RUN,
    "parents": """
        UNWIND $rows AS row MATCH (child:Run {id: row[0]}) MATCH (parent:Run {id: row[1]})
        CREATE (child)-[:CHILD_OF]->(parent)""",
    "runs with many children": """
        UNWIND $rows AS id MATCH (r:Run {id: id}) SET r.manyChildren = true""",
    "likenesses": """
        UNWIND $rows AS row MATCH (r:Run {id: row[0]}) MATCH (r)-[e:CHILD_OF]->()
        SET e.parent = row[1], e.likeness = row[2], e.at = r.at""",
    "external ids": """
        UNWIND $rows AS row MERGE (x:ExternalId {key: row[0]}) ON CREATE SET x.name = row[1]
        WITH x, row UNWIND row[2] AS use MATCH (r:Run {id: use[0]}) CREATE (x)-[:IDENTIFIES {kind: use[1]}]->(r)""",
    "failures": """
        UNWIND $rows AS row MATCH (r:Run {id: row[0]}) SET r.failedSteps = row[1], r.failedTests = row[2]""",
    "TRIED": """
        UNWIND $rows AS row MATCH (r:Run {id: row[0]}) MATCH (d:Dataset {key: row[1]})
        CREATE (r)-[e:TRIED]->(d) SET e = row[2]""",
    "TOUCHED": """
        UNWIND $rows AS row MATCH (r:Run {id: row[0]}) MATCH (d:Dataset {key: row[1]})
        CREATE (r)-[e:TOUCHED]->(d) SET e = row[2]""",
    "remove declarations": """
        UNWIND $rows AS id MATCH (r:Declaration {id: id}) DETACH DELETE r""",
    "declarations": """
        UNWIND $rows AS row CREATE (r:Declaration {id: row.id, at: row.at, job: row.job})
        WITH r, row UNWIND row.wrote AS wrote MATCH (d:Dataset {key: wrote[0]})
        CREATE (r)-[e:DECLARED]->(d) SET e = wrote[1]""",
    "remove mappings": """
        UNWIND $rows AS key MATCH (m:Mapping {key: key}) DETACH DELETE m""",
    "remove transforms": """
        UNWIND $rows AS key MATCH (t:Transform {key: key}) DETACH DELETE t""",
    "remove datasets": """
        UNWIND $rows AS key MATCH (d:Dataset {key: key})
        CALL (d) { MATCH (d)-[:HAS_COLUMN|HAD_COLUMN|NAMES]-(part) DETACH DELETE part }
        DETACH DELETE d""",
    "remove jobs": """
        UNWIND $rows AS key MATCH (j:Job {key: key}) DETACH DELETE j""",
    # There are few of these, and they seldom change.
    "unused annotations": """
        UNWIND $rows AS _
        CALL () { MATCH (x:Exposure) WHERE NOT ()-[:USED_BY]->(x) DETACH DELETE x }
        CALL () { MATCH (t:Tag) WHERE NOT ()-[:TAGGED]->(t) DELETE t }
        CALL () { MATCH (o:Owner) WHERE NOT (o)-[:OWNS]->() DELETE o }""",
}
_FINDS_A_NODE = re.compile(r"MATCH \((\w+:\w+) \{(key|id): [^}]+\}\)")
# The writer has each statement planned once, often on a graph so small that a scan looks cheaper than a seek.
STATEMENTS = {name: _FINDS_A_NODE.sub(r"\g<0> USING INDEX SEEK \1(\2)", text) for name, text in _STATEMENTS.items()}

# What the first runs of any job need, and its first change.
EVERYDAY = (
    *("datasets", "directory", "unalias", "aliases", "jobs", "columns", "mappings"),
    *("link FEEDS", "link READS", "link WRITES", "link FLOWS_TO", "link INFLUENCES_ALL"),
    *("remove spans", "extend spans", "current spans", "unrelate runs", "new runs", "changed runs", "parents"),
    *("schema spans", "external ids", "declarations", "link INFLUENCES", "retype columns"),
    *("past spans", "shared transforms", "unlink FLOWS_TO", "uses", "unuse"),
)
