import type { EdgeEntry } from "../model/canvas";
import { edgeKey } from "../model/edges";
import { definition } from "../model/schema";
import { useSchema } from "../state/editor";
import { Form, UnknownFields } from "./Form";
import { Heading } from "./Heading";
import { OtherProblems } from "./ProblemMessages";

export function EdgeForm({ edge }: { edge: EdgeEntry }) {
  const schema = useSchema();
  const edgeSchema = definition("EdgeEntry", schema);
  const outer = Object.entries(edgeSchema.properties ?? {}).filter(([name]) => name !== "data");
  const inner = Object.entries(definition("EdgeData", schema).properties ?? {});
  const path = ["edges", edge.index];
  const isEnd = ([name]: (typeof outer)[number]) => edgeSchema.required?.includes(name);
  const shown = [
    ...outer.map(([name]) => [...path, name]),
    ...inner.map(([name]) => [...path, "data", name]),
  ];
  return (
    <>
      <Heading title="Edge" note="Its target runs after its source." />
      <OtherProblems of={edgeKey(edge.index)} fields={shown} />
      <Form fields={outer.filter(isEnd)} path={path} required={edgeSchema.required} />
      <Form fields={inner} path={[...path, "data"]} />
      <Form fields={outer.filter((field) => !isEnd(field)).reverse()} path={path} />
      <UnknownFields path={[...path, "data"]} known={inner.map(([name]) => name)} />
    </>
  );
}
