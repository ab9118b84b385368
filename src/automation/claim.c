#include "automation/claim.h"

#include "store/store.h"

Error *claim_next(Call *call, Error *(*find)(Call *call, Json **row),
                  Error *(*handle)(Call *call, const Json *row), bool *busy)
{
    Json *row;
    TRY(find(call, &row));
    if (!row)
        return NULL;
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    TRY(find(call, &row)); /* another server may have been quicker */
    if (row)
        TRY(handle(call, row));
    *busy = true;
    return txn_commit(&txn);
}
