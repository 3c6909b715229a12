# This is a small chatflow in the form that Dify exports, for `canvasc import`.
app:
  name: order help
  description: Answers a customer, and picks out the number of an order.
  mode: advanced-chat
kind: app
version: 0.3.0
workflow:
  conversation_variables: []
  environment_variables:
  - {name: shop, value: Tea & Co, value_type: string}
  graph:
    edges:
    - {source: '1', sourceHandle: source, target: '2'}
    - {source: '2', sourceHandle: source, target: '3'}
    - {source: '3', sourceHandle: 'true', target: '4'}
    - {source: '3', sourceHandle: 'false', target: '6'}
    - {source: '4', sourceHandle: source, target: '5'}
    nodes:
    - id: '1'
      position: {x: 80, y: 280}
      data: {type: start, title: Start, variables: []}
    - id: '2'
      position: {x: 380, y: 280}
      data:
        type: code
        title: Find order
        code_language: python3
        code: |
          import re

          def main(message: str) -> dict:
              found = re.search(r"#(\d+)", message)
              return {"number": found[1] if found else ""}
        variables:
        - {variable: message, value_selector: [sys, query]}
        outputs:
          number: {type: string, children: null}
    - id: '3'
      position: {x: 680, y: 280}
      data:
        type: if-else
        title: Has a number?
        cases:
        - case_id: 'true'
          logical_operator: and
          conditions:
          - {variable_selector: ['2', number], comparison_operator: not empty, value: ''}
    - id: '4'
      position: {x: 980, y: 200}
      data:
        type: llm
        title: Write reply
        model:
          provider: langgenius/gemini/google
          name: gemini-3.5-flash
          mode: chat
          completion_params: {temperature: 0.3}
        prompt_template:
        - role: system
          text: You work for {{#env.shop#}}. Help with order {{#2.number#}}, in two sentences.
        memory:
          query_prompt_template: '{{#sys.query#}}'
          window: {enabled: true, size: 5}
        context: {enabled: false, variable_selector: []}
        vision: {enabled: false}
    - id: '5'
      position: {x: 1280, y: 200}
      data: {type: answer, title: Reply, answer: '{{#4.text#}}'}
    - id: '6'
      position: {x: 980, y: 400}
      data: {type: answer, title: Ask for it, answer: 'Which order is it? Its number begins with #.'}
