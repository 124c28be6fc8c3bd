"""Conversations that scripts begin, and the trials of evaluations."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("conversations", sa.Column("scripted", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.create_table(
        "trials",
        sa.Column("user_id", sa.Text(), nullable=False),
        sa.Column("suite", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("outcome", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_trials_user_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("user_id", "suite", "key", name=op.f("pk_trials")),
    )
