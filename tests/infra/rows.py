"""Items and queries for the table of fake-template.yaml."""


def key(name):
    return {"pk": {"S": name}}


def item(name, size=0, **texts):
    return key(name) | {"b": {"S": "x" * size}} | {field: {"S": text} for field, text in texts.items()}


def group_query(stack, group):
    values = {":g": {"S": group}}
    return {
        "TableName": stack.table,
        "IndexName": "group",
        "KeyConditionExpression": "g = :g",
        "ExpressionAttributeValues": values,
    }
