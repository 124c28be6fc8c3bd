"""An answer that does not fit the model is sent back with its fault, up to twice."""

from datetime import date

from pydantic import BaseModel

from llm_os import Agent


class Invoice(BaseModel):
    supplier: str
    total: float
    due: date


reader = Agent("Extract the invoice.", response_model=Invoice)
invoice = reader.run_sync("Sample Ferries asks for $1,240.50 by 3 March 2027.").output
print(invoice.supplier, invoice.total, invoice.due.strftime("%A"))
